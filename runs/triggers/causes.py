"""What sets a trigger off. Each cause is recorded once, as a firing, in the transaction that learns of it."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from documents.models import Document
from runs.models import LIVE, Firing, FiringOutcome, Trigger, TriggerKind
from runs.notifications.events import trigger_failed
from studio.core.errors import Conflict
from studio.core.ids import new_id
from studio.core.jobs.dispatch import wake
from studio.core.orgs.models import Member, audit

LATE = timedelta(minutes=5)
LOOKED_BACK = 200


def record(trigger: Trigger, key: str, cause: str, **fields: Any) -> tuple[Firing, bool]:
    """The firing for this key, and whether it is new."""
    with transaction.atomic():
        firing, new = trigger.firings.get_or_create(key=key, defaults={"id": new_id("fire"), "cause": cause, **fields})
        if new and firing.outcome == FiringOutcome.PENDING:
            wake(Firing, firing.pk)
    return firing, new


def report_problem(trigger: Trigger, problem: str) -> None:
    """The owner hears of a problem once, however often it repeats."""
    if trigger.row().exclude(problem=problem).update(problem=problem):
        trigger_failed(trigger, problem)


def slot_came(trigger: Trigger) -> datetime | None:
    """Call it holding the trigger's row. However many slots have passed, they make one firing."""
    trigger.refresh_from_db()
    now, slot, schedule = timezone.now(), trigger.next_slot, trigger.schedule
    if slot is None or slot > now:
        return slot
    cause = f"Due {schedule.local(slot)}"
    if schedule.after(slot) <= now:
        cause += ". The studio was not running, so this stands for every time missed since"
    elif now - slot > LATE:
        cause += ", and started late"
    if not trigger.allow_overlap and (busy := _unfinished(trigger)):
        problem = f"Skipped, because the run before{f' ({busy.run_id})' if busy.run_id else ''} has not ended."
        record(trigger, slot.isoformat(), cause, outcome=FiringOutcome.SKIPPED, detail=problem)
        report_problem(trigger, problem)
    else:
        record(trigger, slot.isoformat(), cause)
    following = schedule.after(now)
    trigger.row().update(next_slot=following)
    return following


def _unfinished(trigger: Trigger) -> Firing | None:
    """Among the latest firings, so that a long history costs nothing."""
    latest = trigger.firings.exclude(outcome=FiringOutcome.SKIPPED).values("pk")[:LOOKED_BACK]
    return Firing.objects.filter(Q(outcome=FiringOutcome.PENDING) | Q(run__status__in=LIVE), pk__in=latest).first()


def document_arrived(document: Document) -> None:
    if document.is_archived:
        return
    newly_tagged = document.tag_set.filter(name=OuterRef("tag"), pk__gt=OuterRef("last_old_tag"))
    listening = Trigger.objects.filter(org=document.org_id, kind=TriggerKind.DOCUMENT, enabled=True)
    # Not the whole id, which would keep the document from ever being deleted.
    key = document.pk.removeprefix("doc_")
    for trigger in listening.filter(Exists(newly_tagged)):
        if document.status == Document.Status.READY:
            record(trigger, key, f"“{document.name}” arrived", inputs={"document": f"doc:{document.pk}"})
        elif not trigger.firings.filter(key=key).exists():
            why = document.error or "It has a question about how to read it, and launches once that is answered."
            report_problem(trigger, f"“{document.name}” arrived, but is not ready. {why}")


def run_now(member: Member, trigger: Trigger) -> Firing:
    if trigger.kind != TriggerKind.SCHEDULE:
        raise Conflict("Only a schedule can be run by hand. This trigger needs what its cause brings.")
    with transaction.atomic():
        Trigger.lock(trigger.pk)
        if not trigger.allow_overlap and _unfinished(trigger):
            raise Conflict("The run before has not ended, and this schedule does not overlap.")
        audit(member, "trigger.run_now", trigger.pk, name=trigger.name)
        return record(trigger, new_id("hand"), f"{member.user} ran it by hand", by=member.user)[0]


def try_again(member: Member, firing: Firing) -> None:
    with transaction.atomic():
        failed = firing.row().filter(outcome=FiringOutcome.FAILED)
        if not failed.update(outcome=FiringOutcome.PENDING, detail="", by=member.user):
            raise Conflict("Only a launch that failed can be tried again.")
        wake(Firing, firing.pk)
        audit(member, "trigger.tried_again", firing.trigger_id, firing=firing.pk)
    firing.refresh_from_db()

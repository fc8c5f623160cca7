"""What people and systems are told, and who. Call these inside the transaction of the event."""

from typing import Any

from django.conf import settings
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from runs.models import Delivery, Firing, Month, Review, Run, Status, Topic, Trigger, Webhook
from runs.spend.months import near_their_caps
from studio.core.ids import new_id
from studio.core.money import to_dollars
from studio.core.orgs.models.members import ROLES_WITH, Member, Role
from studio.core.pages.formats import dollars
from studio.core.statements import fetch

ADMINS = Q(role=Role.ADMIN)
REVIEWERS = Q(role__in=ROLES_WITH["review"])
LONGEST_TEXT = 500


def review_waiting(review: Review) -> None:
    _about_review(review, Topic.REVIEW_WAITING, "Review waiting", REVIEWERS)


def review_overdue(review: Review) -> None:
    people = ADMINS | Q(pk=review.assignee_id) if review.assignee_id else REVIEWERS
    _about_review(review, Topic.REVIEW_OVERDUE, "Review overdue", people)


def _about_review(review: Review, topic: Topic, heading: str, people: Q) -> None:
    if review.trial:
        return
    data = {"review_id": review.pk, "run_id": review.run_id, "kind": review.kind}
    title, path = f"{heading}: {review.run.title}", reverse("review", args=[review.pk])
    _announce(review.org_id, topic, people, title=title, text=review.question, path=path, data=data)


def run_ended(run: Run, status: Status, reason: str) -> None:
    if run.parent_id or run.trial:
        return
    people = Q(user=run.launched_by_id)
    if run.idempotency_key and not run.launched_by_id:
        # A firing's id is its run's idempotency key, and is there before the firing has recorded the run.
        people = Q(user__in=Firing.objects.filter(pk=run.idempotency_key).values("trigger__owner"))
    title, path = f"{Status(status).label}: {run.title}", reverse("run", args=[run.pk])
    data = {"run_id": run.pk, "status": status}
    _announce(run.org_id, Topic.RUN_ENDED, people, title=title, text=reason, path=path, data=data)


def trigger_failed(trigger: Trigger, problem: str) -> None:
    editors = Member.objects.filter(org=trigger.org_id, role__in=ROLES_WITH["edit"], user__is_active=True)
    people = Q(user=trigger.owner_id) if editors.filter(user=trigger.owner_id).exists() else ADMINS
    title, path = f"Trigger could not launch: {trigger.name}", trigger.get_absolute_url()
    data = {"trigger_id": trigger.pk}
    _announce(trigger.org_id, Topic.TRIGGER_FAILED, people, title=title, text=problem, path=path, data=data)


def warn_of_caps(org_id: int) -> None:
    """Once for each cap and month. A cap that is changed is a new cap."""
    near = near_their_caps(org_id).filter(Q(warned_cap_nano=None) | ~Q(warned_cap_nano=F("cap")))
    for pk, spent, cap, name, slug in near.values_list("pk", "spent_nano", "cap", "case__name", "case__slug"):
        if Month.objects.filter(pk=pk).exclude(warned_cap_nano=cap).update(warned_cap_nano=cap):
            _announce(
                org_id,
                Topic.CAP_NEAR,
                ADMINS,
                title=f"Monthly cap near: {name or 'the organization'}",
                text=f"{dollars(spent)} of {dollars(cap)} is spent. Runs stop at the cap.",
                path=reverse("spend"),
                data={"case": slug, "spent_usd": f"{to_dollars(spent):f}", "cap_usd": f"{to_dollars(cap):f}"},
            )


def _announce(org_id: int, topic: Topic, people: Q, *, text: str, **fields: Any) -> None:
    """Only inserts, so that no run waits for another's news. The sweeper finds the rows."""
    hooks = fetch(Webhook, "org_id = %s AND enabled", [org_id])
    recipients: list[dict[str, Any]] = [{"webhook_id": hook.pk} for hook in hooks if topic in hook.events]
    if settings.EMAIL_CONFIGURED:
        members = Member.objects.filter(people, org=org_id, user__is_active=True).exclude(opt_outs__event=topic)
        recipients += [{"member_id": pk} for pk in members.values_list("pk", flat=True)]
    if recipients:
        fields |= {"org_id": org_id, "event": topic, "text": Truncator(text).chars(LONGEST_TEXT)}
        Delivery.objects.bulk_create(
            Delivery(id=new_id("msg"), due_at=timezone.now(), **recipient, **fields) for recipient in recipients
        )

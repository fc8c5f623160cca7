"""Running a rehearsal. Its takes run one at a time, each capped at what is left, so the budget is never crossed."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from runs.engine.acting import REFUSALS
from runs.engine.endings import end_cancelled
from runs.engine.launch import launch
from runs.engine.plan import TrialMode
from runs.engine.planning import check_content
from runs.models import LIVE, Rehearsal, Run, Take
from runs.models.trials import RehearsalStatus
from runs.trials.effects import digest
from runs.trials.replaying import replay
from runs.trials.results import TakeResult, result_of
from studio.core.cases.models import Case
from studio.core.content.schema import Content, dump_content, parse_content
from studio.core.errors import Conflict, sentence
from studio.core.jobs.dispatch import wake
from studio.core.jobs.lease import Lease
from studio.core.money import to_dollars, to_nano
from studio.core.orgs.models import Member, audit

USUAL_BUDGET = Decimal("1.00")
# A run wakes its rehearsal after it commits. This is in case a worker stops between the two.
LOOK_AGAIN = timedelta(seconds=10)


def rehearse(case: Case, budget: Decimal, connection: str = "", member: Member | None = None) -> Rehearsal:
    """The draft's takes come first, so that a budget which runs out costs the comparison before the verdict."""
    content = parse_content(case.draft)
    check_content(case.org, content)
    if connection and not case.org.connections.filter(name=connection).exists():
        raise ValidationError({"connection": f"There is no connection named “{connection}”."})
    compares = case.published is not None and (case.has_changes or bool(connection))
    with transaction.atomic():
        Case.objects.select_for_update(no_key=True).only("pk").get(pk=case.pk)
        examples = list(case.examples.only("case", "name", "expected", "version"))
        if case.archived or not examples:
            raise Conflict("The case is archived." if case.archived else "Keep a finished run as an example first.")
        if case.rehearsals.filter(status=RehearsalStatus.RUNNING).exists():
            raise Conflict("A rehearsal of this case is under way. Wait for it, or cancel it.")
        rehearsal = case.rehearsals.create(
            content=dump_content(content),
            revision=case.published if compares else None,
            connection=connection,
            digest=_digest(content, [(each.pk, each.version) for each in examples]),
            budget_nano=to_nano(budget),
            started_by=member.user if member else None,
        )
        Take.objects.bulk_create(
            Take(rehearsal=rehearsal, example=each, position=n, name=each.name, expected=each.expected, of_draft=side)
            for side in ([True, False] if compares else [True])
            for n, each in enumerate(examples)
        )
        wake(Rehearsal, rehearsal.pk)
        if member:
            audit(member, "rehearsal.started", case.slug, rehearsal=rehearsal.pk, budget=f"{budget:f}")
    return rehearsal


def advance_rehearsal(rehearsal: Rehearsal, lease: Lease) -> datetime | None:
    while rehearsal.is_live:
        take = rehearsal.takes.filter(result__isnull=True).select_related("run", "example").first()
        if take is None:
            lease.commit(object, status=_verdict(rehearsal))
            break
        if take.run is None:
            lease.commit(partial(_start, rehearsal, take))
        elif take.run.is_live:
            replay(take.run, take.example.decisions if take.example else [])
            return timezone.now() + LOOK_AGAIN
        else:
            result = result_of(take)
            lease.commit(partial(_finish, rehearsal, take, result))
            if result.over_budget:
                break
    return None


def cancel(member: Member, rehearsal: Rehearsal) -> None:
    with transaction.atomic():
        if not stop(rehearsal, f"{member.user} cancelled the rehearsal."):
            raise Conflict("The rehearsal has already ended.")
        audit(member, "rehearsal.cancelled", rehearsal.case.slug, rehearsal=rehearsal.pk)


def stop(rehearsal: Rehearsal, reason: str) -> bool:
    """Call it in a transaction."""
    running = rehearsal.row().filter(status=RehearsalStatus.RUNNING)
    stopped = running.update(status=RehearsalStatus.CANCELLED, epoch=F("epoch") + 1, lease_until=None, due_at=None)
    for run in Run.objects.filter(take__rehearsal=rehearsal, status__in=LIVE):
        run.lock_tree()
        if run.row().filter(status__in=LIVE).exists():
            end_cancelled(run, reason)
    return bool(stopped)


def spent_nano(rehearsal: Rehearsal) -> int:
    takes = rehearsal.takes.values_list("result", "run__charged_nano")
    return sum(to_nano(Decimal(result["cost_usd"])) if result else charged or 0 for result, charged in takes)


def rehearsal_of_draft(case: Case, content: Content) -> Rehearsal | None:
    """The latest that gave a verdict on exactly this content, with its own models, over the examples as they are."""
    wanted = _digest(content, list(case.examples.values_list("pk", "version")))
    judged = case.rehearsals.filter(status__in=[RehearsalStatus.PASSED, RehearsalStatus.FAILED])
    return judged.filter(digest=wanted, connection="").first()


def require_rehearsal(case: Case, content: Content) -> None:
    """Call it with the case's row locked."""
    if Case.objects.filter(pk=case.pk, requires_rehearsal=True).exists():
        latest = rehearsal_of_draft(case, content)
        if latest is None or latest.status != RehearsalStatus.PASSED:
            how = "failed its latest one" if latest else "has not been rehearsed with the examples as they are now"
            raise Conflict(f"This case needs a passing rehearsal to be published, and this draft {how}.")


def set_required(member: Member, case: Case, required: bool) -> None:
    with transaction.atomic():
        if Case.objects.filter(pk=case.pk, requires_rehearsal=not required).update(requires_rehearsal=required):
            audit(member, "case.rehearsal_required" if required else "case.rehearsal_waived", case.slug)
    case.requires_rehearsal = required


def _digest(content: Content, examples: list[tuple[int, int]]) -> str:
    return digest([dump_content(content), examples])


def _start(rehearsal: Rehearsal, take: Take) -> None:
    row = Take.objects.filter(pk=take.pk)
    try:
        run = _launch(rehearsal, take)
    except REFUSALS as error:
        row.update(result=_stored(TakeResult(failures=[f"It could not start. {sentence(error)}"])))
    else:
        left = max(rehearsal.budget_nano - spent_nano(rehearsal), 0)
        run.row().update(caps=run.caps | {"allowance": f"{to_dollars(left):f}"})
        row.update(run=run)


def _launch(rehearsal: Rehearsal, take: Take) -> Run:
    if take.example is None:
        raise ValueError("The example has been deleted.")
    case = rehearsal.case
    # Never saved: the revision that was published when the rehearsal began is the one that it compares with.
    case.published = rehearsal.revision
    content = parse_content(case.published.content if case.published and not take.of_draft else rehearsal.content)
    inputs = {each.name: take.example.inputs.get(each.name) for each in content.inputs}
    mode = TrialMode(example=take.example.pk, connection=rehearsal.connection if take.of_draft else "")
    draft = content if take.of_draft else None
    return launch(case.org, draft, inputs, case=case, user=rehearsal.started_by, trial=True, mode=mode)


def _finish(rehearsal: Rehearsal, take: Take, result: TakeResult) -> None:
    Take.objects.filter(pk=take.pk).update(result=_stored(result))
    if result.over_budget:
        rehearsal.row().update(status=RehearsalStatus.BUDGET_EXCEEDED if take.of_draft else _verdict(rehearsal))


def _verdict(rehearsal: Rehearsal) -> RehearsalStatus:
    results = rehearsal.takes.filter(of_draft=True).values_list("result", flat=True)
    return RehearsalStatus.PASSED if all(each["passed"] for each in results) else RehearsalStatus.FAILED


def _stored(result: TakeResult) -> dict[str, Any]:
    return result.model_dump(mode="json")

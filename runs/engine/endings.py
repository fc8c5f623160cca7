"""Ending a run. Whatever the ending, nothing stays reserved, asked or running beneath it."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from runs.engine.seats import leave_seats
from runs.engine.tree import stir
from runs.models import LIVE, Phase, Rehearsal, Review, Run, Status, Step
from runs.notifications.events import run_ended
from runs.spend.settle import charge_reserved, open_calls, wake_oldest_waiter
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit
from studio.core.statements import fetch, select, update

logger = logging.getLogger(__name__)


def end(run: Run, status: Status, reason: str, **fields: Any) -> None:
    """Call it with the tree locked."""
    live = [run.pk]
    # Finding a subtree reads the whole tree, which each of a step's 2,000 children must not do.
    if select("SELECT 1 FROM runs_run WHERE parent_id = %s LIMIT 1", [run.pk]):
        live = list(run.subtree().filter(status__in=LIVE).values_list("pk", flat=True))
    for call in open_calls(live, run.org_id):
        charge_reserved(call)
    # Only an unfinished step can have an open review.
    if unfinished := fetch(Step, "run_id IN ({}) AND phase <> 'done'", [live]):
        Review.objects.filter(run__in=live, status=Review.Status.OPEN).update(status=Review.Status.WITHDRAWN)
        _close_steps(unfinished)
    over = {"ended": timezone.now(), "waits_for_budget": False}
    if len(live) > 1:
        below = Run.objects.filter(pk__in=live).exclude(pk=run.pk)
        below.update(status=Status.CANCELLED, stop_reason=f"Its parent run ended. {reason}", **over, **_evicted())
    update(Run, {"pk": run.pk}, {"status": status, "stop_reason": reason, **over, **fields})
    run_ended(run, status, reason)
    leave_seats(live)
    logged = {"run_id": run.pk, "root_id": run.root_id, "status": str(status)}
    transaction.on_commit(lambda: logger.info("The run ended", extra={"fields": logged}))
    stir(run)
    Rehearsal.nudge(run)
    wake_oldest_waiter(run.org_id)


def cancel(member: Member, run: Run) -> None:
    with transaction.atomic():
        run.lock_tree()
        run.refresh_from_db(fields=["status"])
        if run.status == Status.CANCELLED:
            return
        if not run.is_live:
            raise Conflict(f"The run has already ended as {run.status}.")
        end_cancelled(run, f"Cancelled by {member.user}.")
        audit(member, "run.cancelled", run)


def end_cancelled(run: Run, reason: str) -> None:
    run.row().update(**_evicted())
    end(run, Status.CANCELLED, reason)


def _evicted() -> dict[str, Any]:
    """A new epoch, so that a worker in the middle of a step can write nothing more."""
    return {"epoch": F("epoch") + 1, "lease_until": None, "due_at": None}


def _close_steps(unfinished: list[Step]) -> None:
    for step in unfinished:
        sent = step.phase == Phase.STARTED
        step.change(
            phase=Phase.DONE,
            success=False,
            finished=timezone.now(),
            observation="The run ended after this was sent." if sent else "Not finished: the run ended first.",
            effect=f"Sent {step.action}; whether it took effect is unknown" if sent else "",
        )

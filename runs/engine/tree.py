"""Runs and the runs under them. Every function here is called with the tree locked."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from runs.engine.plan import Plan
from runs.models import LIVE, Rehearsal, Run, Status, Step
from runs.spend.caps import Caps
from studio.core.ids import new_id
from studio.core.jobs.dispatch import wake
from studio.core.jobs.nudges import nudge
from studio.core.statements import insert, select, update


def new_run(plan: Plan, parent: Run | None = None, **fields: Any) -> Run:
    run_id = new_id("run")
    asked = (plan.workflow if plan.kind == "workflow" else plan.agent).llm_budget
    run = Run(
        id=run_id,
        parent=parent,
        root_id=parent.root_id if parent else run_id,
        path=f"{parent.path}/{run_id}" if parent else run_id,
        plan=plan.model_dump(mode="json"),
        caps=Caps.resolve(asked, plan.default_budget, plan.ceiling).model_dump(mode="json", exclude_none=True),
        due_at=timezone.now(),
        **fields,
    )
    transaction.on_commit(nudge)
    return insert(run, later=True)


def new_child(parent: Run, step: Step, plan: Plan, title: str, position: int = 0, **fields: Any) -> Run:
    inherited = {name: getattr(parent, name) for name in ("org_id", "case_id", "launched_by_id", "trial")}
    return new_run(plan, parent, title=title[:200], parent_step=step.number, position=position, **inherited | fields)


def stir(run: Run) -> None:
    """The run has moved on, so none above it is paused on it. Each then looks again at what it waits for."""
    if above := run.lineage[:-1]:
        for run_id in above:
            _unpause(run_id)
        wake(Run, above[-1])


def mirror_children(run: Run) -> None:
    """A run that waits for others is paused once all of them are."""
    live = "SELECT DISTINCT status FROM runs_run WHERE parent_id = %s AND status IN ({})"
    if select(live, [run.pk, list(LIVE)]) == [(Status.PAUSED,)]:
        mark_paused(run)
    else:
        _unpause(run.pk)


def mark_paused(run: Run) -> None:
    Rehearsal.nudge(run)
    if run.row().exclude(status=Status.PAUSED).update(status=Status.PAUSED) and run.parent_id:
        wake(Run, run.parent_id)


def _unpause(run_id: str) -> None:
    update(Run, {"pk": run_id, "status": Status.PAUSED}, {"status": Status.RUNNING})

"""Turning a firing into a run."""

from typing import Any

import pydantic
from django.core.exceptions import ValidationError

from documents.listing import find_documents
from documents.models import Document
from runs.engine.launch import launch
from runs.engine.values import as_list
from runs.models import Firing, FiringOutcome, Run, TriggerKind
from runs.triggers.causes import report_problem
from runs.triggers.defining import NEWEST, declared_inputs
from studio.core.errors import sentence
from studio.core.jobs.lease import Lease
from studio.core.orgs.models import Org


def fire(firing: Firing, lease: Lease) -> None:
    if firing.outcome != FiringOutcome.PENDING:
        return
    try:
        run = _launched(firing) or _launch(firing)
    except (ValidationError, pydantic.ValidationError) as error:
        problem = sentence(error)
        lease.commit(lambda: record_failure(firing, problem))
    else:
        lease.commit(lambda: _record_launch(firing, run))


def record_failure(firing: Firing, problem: str) -> None:
    if run := _launched(firing):
        return _record_launch(firing, run)
    firing.row().update(outcome=FiringOutcome.FAILED, detail=problem[:2000])
    return report_problem(firing.trigger, problem[:2000])


def _record_launch(firing: Firing, run: Run) -> None:
    firing.row().update(outcome=FiringOutcome.LAUNCHED, run=run, inputs={})
    firing.trigger.row().exclude(problem="").update(problem="")


def _launched(firing: Firing) -> Run | None:
    """By key alone: since a crash, another document may have become the newest."""
    return firing.trigger.org.runs.exclude(idempotency_key="").filter(idempotency_key=firing.pk).first()


def _launch(firing: Firing) -> Run:
    trigger = firing.trigger
    declared = {value.name: value for value in declared_inputs(trigger.case)}
    inputs = dict(trigger.inputs)
    for name, held in trigger.inputs.items():
        if name in declared and declared[name].type == "document":
            chosen = [_document(trigger.org, each) for each in as_list(held)]
            inputs[name] = chosen if isinstance(held, list) else chosen[0]
    if trigger.kind == TriggerKind.DOCUMENT:
        inputs[trigger.document_input] = firing.inputs["document"]
    else:
        inputs = {name: value for name, value in firing.inputs.items() if name in declared} | inputs
    return launch(trigger.org, None, inputs, case=trigger.case, user=firing.by, idempotency_key=firing.pk)


def _document(org: Org, held: Any) -> Any:
    """An older document never stands in for a newest one that is not ready: the run would repeat old work."""
    if not str(held).startswith(NEWEST):
        return held
    tag = held.removeprefix(NEWEST)
    newest = find_documents(org, tag=tag).first()
    if newest is None:
        raise ValidationError(f"No document has the tag “{tag}”.")
    if newest.status != Document.Status.READY:
        raise ValidationError(f"“{newest.name}”, the newest document tagged “{tag}”, is not ready.")
    return f"doc:{newest.pk}"

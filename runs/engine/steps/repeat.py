"""A step repeated for each item. Every item is a child run."""

from collections.abc import Iterator
from typing import Any

from documents.slices import DocumentQuery, read_slice
from runs.actions.base import Scope
from runs.engine.fanout import fan_out
from runs.engine.lookup import DOCUMENT_REFERENCES, look_up
from runs.engine.plan import Plan
from runs.engine.steps.agent import agent_output, briefed_child, require_completed
from runs.engine.steps.stage import Stage
from runs.engine.values import MOST_ITEMS, as_list
from runs.models import Run
from studio.core.content.references import path_of, references_in
from studio.core.content.steps import AgentStep, RepeatableStep


def run_repeated(stage: Stage, step: RepeatableStep) -> None:
    def children(cursor: dict[str, Any]) -> Iterator[tuple[str, Plan]]:
        for number, item in enumerate(_items(stage, step, cursor["started"]), cursor["started"] + 1):
            yield f"{step.name} {number}", _plan_for(stage, step, item)

    fan_out(stage.work, stage.trace, step.concurrency, children, lambda child: require_completed(step.name, child))
    ended = Run.objects.filter(parent=stage.work.run, parent_step=stage.trace.number).defer("plan").order_by("position")
    outputs = [agent_output(child) if isinstance(step, AgentStep) else child.outputs[step.name] for child in ended]
    stage.finish({"count": len(outputs), "items": outputs})


def _items(stage: Stage, step: RepeatableStep, start: int) -> list[Any]:
    """Enough items from `start` to fill every place."""
    listed = look_up(step.for_each or "", stage.values)
    if isinstance(listed, str) and step.for_each in stage.values[DOCUMENT_REFERENCES]:
        reading = Scope(stage.work.run, stage.work.plan, stage.trace).reading(listed)
        if reading.kind == "rows":
            _check_count(step, reading.row_count)
            return list(read_slice(reading, DocumentQuery(offset=start, limit=step.concurrency))["rows"])
    _check_count(step, len(as_list(listed)))
    return as_list(listed)[start : start + step.concurrency]


def _check_count(step: RepeatableStep, count: int) -> None:
    if count > MOST_ITEMS:
        raise ValueError(f"{step.for_each} holds {count:,} items, and a step repeats for at most {MOST_ITEMS:,}.")


def _plan_for(stage: Stage, step: RepeatableStep, item: Any) -> Plan:
    once = step.model_dump(mode="json", exclude={"for_each", "when"}, exclude_unset=True)
    used = {path_of(reference)[0] for reference in references_in(once)}
    documents = stage.values[DOCUMENT_REFERENCES]
    if isinstance(item, str) and step.for_each in documents:
        documents = [*documents, "@item"]
    values = {name: value for name, value in stage.values.items() if name in used}
    values |= {"item": item, DOCUMENT_REFERENCES: documents}
    if isinstance(step, AgentStep):
        return briefed_child(stage, step, values)
    return stage.work.plan.but(content={"steps": [once]}, values=values, evidence=stage.evidence)

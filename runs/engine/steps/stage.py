"""What every kind of workflow step is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runs.actions.base import Outcome
from runs.engine.checks import referring_fields
from runs.engine.transcript import finished_fields
from runs.engine.values import MOST_ITEMS
from runs.engine.work import Work
from runs.evidence.matches import result_of
from runs.exceptions.items import decision_items, open_items
from runs.exceptions.standing import Standing
from runs.models import Match, Opinion, Review, Run, Step
from studio.core.content.references import path_of, references_in
from studio.core.content.steps import AnyStep
from studio.core.statements import update
from studio.core.text import storable


@dataclass(frozen=True)
class Stage:
    work: Work
    trace: Step
    values: dict[str, Any]

    def finish(
        self, output: dict[str, Any], also: Callable[[], object] = object, *, success: bool = True, effect: str = ""
    ) -> None:
        record = self.recorder(output, success, effect)

        def write() -> None:
            also()
            record()

        self.work.commit(write)

    def recorder(self, output: dict[str, Any], success: bool, effect: str) -> Callable[[], None]:
        fields = finished_fields(self.trace, Outcome(output, success=success, effect=effect), None)
        run = self.work.run
        outputs = run.outputs | {self.trace.action: storable(output)}

        def write() -> None:
            self.trace.change(**fields)
            update(Run, {"pk": run.pk}, {"outputs": outputs})
            run.outputs = outputs

        return write

    def finish_decided(self, review: Review, output: dict[str, Any]) -> None:
        decision = decided(review)
        self.finish(output | decision, success=decision["approved"])

    @cached_property
    def evidence(self) -> list[int]:
        return [*self.work.plan.evidence, *self.work.run.matches.values_list("pk", flat=True)]

    def match(self, reference: str) -> Match | None:
        """None if that step was skipped."""
        return self.work.run.matches.filter(name=path_of(reference)[0]).first()


def decided(review: Review) -> dict[str, Any]:
    return {"approved": review.decision not in ("reject", "skip"), "by": review.decider, "text": review.text}


def values_for(work: Work, step: AnyStep) -> dict[str, Any]:
    """The inputs, and the outputs that this step refers to. Long lists are fetched only when they are asked for."""
    values = dict(work.plan.values)
    for name, *rest in map(path_of, references_in(referring_fields(step))):
        if name in work.run.outputs:
            values.setdefault(name, work.run.outputs[name])
            if rest and rest[0] not in values[name] and (listed := _long_list(work, name, rest[0])) is not None:
                if len(listed) > MOST_ITEMS:
                    raise ValueError(
                        f"@{name}.{rest[0]} holds more than the {MOST_ITEMS:,} items that a step can take."
                    )
                values[name] = values[name] | {rest[0]: listed}
    return values


def _long_list(work: Work, name: str, field: str) -> list[dict[str, Any]] | None:
    if field == "exceptions" and (match := work.run.matches.filter(name=name).first()):
        return result_of(match).exceptions(0, MOST_ITEMS + 1, max_rows=100)
    over = next((getattr(step, "over", None) for step in work.plan.workflow.steps if step.name == name), None)
    if field in ("decisions", "open") and over and (match := work.run.matches.filter(name=path_of(over)[0]).first()):
        listed = decision_items if field == "decisions" else open_items
        return listed(Standing(match), MOST_ITEMS + 1)
    if field == "opinions":
        step = work.run.steps.get(action=name)
        opinions = Opinion.objects.filter(run__parent__parent=work.run, run__parent__parent_step=step.number)
        figures = opinions.values_list("exception_id", "decision", "reason", "confidence")[: MOST_ITEMS + 1]
        return [dict(zip(("id", "decision", "reason", "confidence"), each, strict=True)) for each in figures]
    return None

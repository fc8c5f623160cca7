"""A workflow runs its steps in order. Each commits its output with its trace entry."""

from collections.abc import Callable
from typing import Any, NoReturn

from runs.engine.acting import REFUSALS
from runs.engine.lookup import filled, holds
from runs.engine.steps.action import run_action
from runs.engine.steps.agent import run_agent
from runs.engine.steps.match import run_match_step
from runs.engine.steps.people import run_approval, run_form
from runs.engine.steps.repeat import run_repeated
from runs.engine.steps.resolve import run_resolve
from runs.engine.steps.stage import Stage, values_for
from runs.engine.work import Stop, Work
from runs.models import Status, Step
from studio.core.content.steps import ActionStep, AgentStep, AnyStep, RepeatableStep
from studio.core.errors import sentence

RUNNERS: dict[str, Callable[[Stage, Any], None]] = {
    "match": run_match_step,
    "agent": run_agent,
    "action": run_action,
    "approval": run_approval,
    "form": run_form,
    "resolve_exceptions": run_resolve,
}


def run_workflow(work: Work) -> NoReturn:
    steps = work.plan.workflow.steps
    while not (stop := _stop_after_newest(work)) and len(work.run.outputs) < len(steps):
        work.yield_if_due()
        step = steps[len(work.run.outputs)]
        try:
            _run_step(work, step)
        except REFUSALS as error:
            raise Stop(Status.FAILED, f"The step “{step.name}” failed. {sentence(error)}") from error
    if stop:
        raise stop
    answers = [work.run.outputs[step.name] for step in steps if isinstance(step, AgentStep)]
    last: dict[str, Any] = next((output for output in reversed(answers) if "answer" in output), {})
    raise Stop(
        Status.COMPLETED,
        "Every step finished.",
        answer=last.get("answer"),
        confidence=last.get("confidence"),
        partial_output=any(output.get("partial_output") for output in answers),
    )


def _run_step(work: Work, step: AnyStep) -> None:
    values = values_for(work, step)
    skipped = step.when is not None and not holds(step.when, values)
    repeats = isinstance(step, RepeatableStep) and step.for_each
    trace = work.unfinished or work.add_step(
        kind=Step.Kind.WORKFLOW,
        iteration=len(work.run.outputs) + 1,
        action=step.name,
        action_input=filled(step.arguments, values)
        if isinstance(step, ActionStep) and not (repeats or skipped)
        else {},
    )
    stage = Stage(work, trace, values)
    if skipped:
        stage.finish({"skipped": True})
    elif isinstance(step, RepeatableStep) and repeats:
        run_repeated(stage, step)
    else:
        RUNNERS[step.type](stage, step)


def _stop_after_newest(work: Work) -> Stop | None:
    """Read from what is stored, so that a crash between a step and the ending cannot carry the run past it."""
    if work.unfinished or not work.newest or work.newest.success:
        return None
    step = work.plan.workflow.steps[work.newest.iteration - 1]
    output = work.run.outputs[step.name]
    if output.get("approved") is not False:
        return Stop(Status.FAILED, f"The step “{step.name}” failed. {output.get('error', '')}".strip())
    if getattr(step, "on_reject", "stop") == "continue":
        return None
    verdict = f"rejected the step “{step.name}”."
    if work.newest.reviews.filter(decision="skip").exists():
        verdict = f"skipped the step “{step.name}”. Its call was sent, and may have taken effect."
    return Stop(Status.CANCELLED, f"{output['by']} {verdict} {output['text']}".strip())

"""An agent step is a child run, with limits of its own inside the workflow's."""

from collections.abc import Callable, Iterator
from typing import Any

from runs.engine.briefing import briefed
from runs.engine.fanout import fan_out
from runs.engine.plan import DEFAULT_CONNECTION, Batch, Plan
from runs.engine.planning import agent_plan
from runs.engine.steps.resolve import hand_to_people
from runs.engine.steps.stage import Stage
from runs.engine.work import Stop
from runs.models import Opinion, Phase, Run, Status
from studio.core.content.steps import AgentStep, ResolveStep


def run_agent(stage: Stage, step: AgentStep) -> None:
    if step.over:
        return _judge(stage, step, step.over)
    child = _child(stage, step, lambda: briefed_child(stage, step, stage.values))
    require_completed(step.name, child)
    return stage.finish(agent_output(child))


def briefed_child(stage: Stage, step: AgentStep, values: dict[str, Any]) -> Plan:
    plan = briefed(agent_plan(stage.work.plan, step, values=values, evidence=stage.evidence))
    # They are in the objective now.
    return plan.but(values={})


def agent_output(child: Run) -> dict[str, Any]:
    typed = child.answer if isinstance(child.answer, dict) else {}
    return {name: getattr(child, name) for name in ("answer", "confidence", "summary", "partial_output")} | typed


def require_completed(name: str, child: Run) -> bool:
    if child.status != Status.COMPLETED:
        raise Stop(Status(child.status), f"In the step “{name}”: {child.stop_reason}")
    return True


def _child(stage: Stage, step: AgentStep, plan: Callable[[], Plan]) -> Run:
    """Starts the step's one child, and returns it once it has ended."""

    def once(cursor: dict[str, Any]) -> Iterator[tuple[str, Plan]]:
        if not cursor["started"]:
            yield step.name, plan()

    if stage.trace.phase != Phase.REVIEW:
        fan_out(stage.work, stage.trace, 1, once, bool)
    return Run.objects.defer("plan").get(parent=stage.work.run, parent_step=stage.trace.number)


def _judge(stage: Stage, step: AgentStep, over: str) -> None:
    match, plan = stage.match(over), stage.work.plan
    if match is None:
        return stage.finish({"skipped": True})
    count, judged, stopped = match.summary["exception_count"], 0, ""
    if (step.connection or DEFAULT_CONNECTION) not in plan.connections:
        stopped = "No model is connected."
    elif count:
        changes = {
            "values": stage.values,
            "evidence": [match.pk],
            "batch": Batch(match_id=match.pk, size=step.batch_size),
        }
        child = _child(stage, step, lambda: agent_plan(plan, step, **changes).but(kind="judging"))
        judged = Opinion.objects.filter(match=match, run__parent=child).exclude(decision="unsure").count()
        stopped = child.stop_reason if child.partial_output or child.status != Status.COMPLETED else ""
    output = {"judged": judged, "unjudged": count - judged, "stopped": stopped}
    later = plan.workflow.steps[stage.trace.iteration :]
    if judged == count or any(isinstance(each, AgentStep | ResolveStep) and each.over == over for each in later):
        return stage.finish(output)
    # Nothing further on would see them, and an exception that nobody judged must not pass unseen.
    return hand_to_people(stage, match, output)

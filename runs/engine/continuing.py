"""Carrying on from a run that stopped short."""

from runs.engine.account import writing_steps
from runs.engine.launch import launch
from runs.engine.plan import Plan
from runs.models import LIVE, Run, Status, Step
from studio.core.content.schema import parse_content
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit


def can_continue(run: Run) -> bool:
    if run.trial and run.plan["mode"]["example"]:
        return False
    return not run.parent_id and run.status not in LIVE and (run.status != Status.COMPLETED or run.partial_output)


def repeats_writes(run: Run) -> bool:
    """An agent is told what it wrote before. A workflow's own action steps would simply run again."""
    if run.trial or run.plan["kind"] != "workflow":
        return False
    if writing_steps(run).filter(kind=Step.Kind.WORKFLOW).exists():
        return True
    return run.previous is not None and repeats_writes(run.previous)


def continue_from(member: Member, run: Run, *, repeat_writes: bool = False, idempotency_key: str = "") -> Run:
    """A new run with the same inputs and fresh limits. A case runs as it is published now, so that a fix applies."""
    member.require("edit")
    if not can_continue(run):
        raise Conflict("Only a launched run that stopped short can be continued.")
    if not repeat_writes and repeats_writes(run):
        raise Conflict("A workflow starts again from its first step, and this one would make its writes again.")
    content = None if run.revision_id else parse_content(run.plan["content"])
    inputs = {name: value for name, value in run.plan["values"]["input"].items() if value is not None}
    if content is None and run.case and run.case.published:
        declared = {value.name for value in parse_content(run.case.published.content).inputs}
        inputs = {name: value for name, value in inputs.items() if name in declared}
    continued = launch(
        member.org,
        content,
        inputs,
        case=run.case,
        user=member.user,
        previous=run,
        trial=run.trial,
        mode=Plan.model_validate(run.plan).mode,
        idempotency_key=idempotency_key,
    )
    audit(member, "run.continued", run, continuation=continued.id)
    return continued

"""Runs as the API shows them."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from runs.engine.account import writes_of
from runs.evidence.matches import verdict_of
from runs.models import Call, Match, Run, Status, Step
from runs.models.spend import CallState
from runs.models.steps import StepKind
from studio.core.money import to_dollars


class RunUsage(BaseModel):
    llm_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal
    charged_usd: Decimal


class RunBrief(BaseModel):
    id: str
    title: str
    case: str | None
    revision: int | None
    parent_id: str | None
    previous_run_id: str | None
    trial: bool
    status: Status
    stop_reason: str
    iterations: int
    usage: RunUsage
    created: datetime
    ended: datetime | None


class DetailedUsage(RunUsage):
    estimated: bool


class RunOut(RunBrief):
    """`verdict`, `outputs` and `writes` come from the engine; `answer`, `summary` and `confidence` from the model."""

    usage: DetailedUsage
    answer: Any
    summary: str
    confidence: float | None
    partial_output: bool
    outputs: dict[str, Any]
    verdict: str | None
    writes: list[str]


class TraceItem(BaseModel):
    iteration: int
    kind: StepKind
    thought: str
    action: str
    action_input: dict[str, Any]
    observation: str
    success: bool | None
    effect: str
    started: datetime
    finished: datetime | None


class CallOut(BaseModel):
    id: int
    model: str
    state: CallState
    reply_cap: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    charged_usd: Decimal
    segments: dict[str, int]
    started: datetime
    duration_ms: int


def _copied(shape: type[BaseModel], row: object, **rest: Any) -> dict[str, Any]:
    return {name: getattr(row, name) for name in shape.model_fields if name not in rest} | rest


def run_brief(run: Run) -> dict[str, Any]:
    return _copied(
        RunBrief,
        run,
        case=run.case.slug if run.case else None,
        revision=run.revision.number if run.revision else None,
        previous_run_id=run.previous_id,
        usage=_copied(RunUsage, run, cost_usd=to_dollars(run.cost_nano), charged_usd=to_dollars(run.charged_nano)),
    )


def run_detail(run: Run) -> dict[str, Any]:
    brief, tree = run_brief(run), run.subtree()
    brief["usage"]["estimated"] = Call.objects.filter(run__in=tree, state=Call.State.ESTIMATED).exists()
    matches = list(Match.objects.filter(run__in=tree).only("run", "name", "summary"))
    outputs = {match.name: match.summary for match in matches if match.run_id == run.id} | run.outputs
    return _copied(RunOut, run, **brief, outputs=outputs, verdict=verdict_of(matches), writes=writes_of(run))


def trace_item(step: Step) -> dict[str, Any]:
    return _copied(TraceItem, step, observation="\n".join(filter(None, [step.whole_observation(), step.note])))


def call_item(call: Call) -> dict[str, Any]:
    return _copied(CallOut, call, charged_usd=to_dollars(call.charged_nano))

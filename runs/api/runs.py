from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Header, Query, Router, Status
from pydantic import BaseModel, ConfigDict, Field

from runs.api.shapes import CallOut, RunBrief, RunOut, TraceItem, call_item, run_brief, run_detail, trace_item
from runs.engine.continuing import continue_from
from runs.engine.endings import cancel
from runs.engine.launch import launch
from runs.engine.plan import TrialMode
from runs.listing import RunFilter, count_runs, find_runs
from runs.models import Run
from runs.past_prompts import messages_of, schemas_of
from runs.reviews.deciding import resume
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from studio.core.content.schema import Content, parse_content

router = Router(tags=["runs"])
UNSHOWN = ("plan", "case__draft", "revision__content")


class Launch(BaseModel):
    """A published `case` with its `inputs`, or else the fields of an agent or a workflow beside these."""

    model_config = ConfigDict(extra="allow", json_schema_extra={"examples": [{"objective": "Say hello."}]})

    case: str | None = None
    inputs: dict[str, Any] | list[dict[str, Any]] | None = Field(None, description="Values, or content's declarations")
    input_values: dict[str, Any] = Field({}, description="The values, where `inputs` declares them")
    previous_run_id: str | None = None
    trial: bool = False
    allow_reads: bool = Field(False, description="Lets a trial make read-only calls to other systems")

    def values(self) -> dict[str, Any]:
        return self.inputs if isinstance(self.inputs, dict) else self.input_values

    def content(self) -> Content | None:
        fields = self.model_extra or {}
        if self.case is None:
            declared = (
                [_declared(*each) for each in self.inputs.items()] if isinstance(self.inputs, dict) else self.inputs
            )
            return parse_content(fields | ({"inputs": declared} if declared else {}))
        if stray := [*fields, *(["inputs"] if isinstance(self.inputs, list) else [])]:
            raise ValidationError(dict.fromkeys(stray, "A case brings its own content: give it only input values."))
        return None


def _declared(name: str, value: Any) -> dict[str, Any]:
    first = value[0] if isinstance(value, list) and value else value
    kind = "document" if isinstance(first, str) and first.startswith("doc:") else "text"
    return {"name": name, "type": kind, "multiple": isinstance(value, list)}


class Instructions(Strict):
    instructions: str | None = None


class Continuation(Strict):
    repeat_writes: bool = Field(False, description="Agrees that a workflow's action steps write again")


class Prompt(BaseModel):
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]] | None = None
    reply_schema: dict[str, Any] | None = None


def runs_of(request: ApiRequest) -> QuerySet[Run]:
    return request.auth.org.runs.select_related("case", "revision").defer(*UNSHOWN)


@router.post("/runs", response={201: RunOut}, auth=needs("edit"))
def launch_run(
    request: ApiRequest, body: Launch, key: Annotated[str, Header(alias="Idempotency-Key", max_length=200)] = ""
) -> Status[dict[str, Any]]:
    org = request.auth.org
    run = launch(
        org,
        body.content(),
        body.values(),
        case=None if body.case is None else get_object_or_404(org.cases, slug=body.case),
        user=request.auth.user,
        previous=None if body.previous_run_id is None else get_object_or_404(org.runs, pk=body.previous_run_id),
        trial=body.trial,
        mode=TrialMode(allow_reads=body.allow_reads),
        idempotency_key=key,
    )
    return Status(201, run_detail(run))


@router.get("/runs", response=Listing[RunBrief])
def list_runs(request: ApiRequest, window: Query[Window], wanted: Query[RunFilter]) -> dict[str, Any]:
    """Launched runs, newest first; with `parent`, the runs directly under that one."""
    runs = find_runs(request.auth.org, wanted).select_related("case", "revision")
    briefs = runs.defer(*UNSHOWN, "state", "caps", "answer", "outputs")
    return listing(briefs, window, run_brief, count=lambda: count_runs(request.auth.org, wanted))


@router.get("/runs/{run_id}", response=RunOut)
def get_run(request: ApiRequest, run_id: str) -> dict[str, Any]:
    return run_detail(get_object_or_404(runs_of(request), pk=run_id))


@router.get("/runs/{run_id}/trace", response=Listing[TraceItem])
def get_trace(request: ApiRequest, run_id: str, window: Query[Window]) -> dict[str, Any]:
    """Every step with its whole result. Compaction never touches it."""
    return listing(get_object_or_404(runs_of(request), pk=run_id).steps.all(), window, trace_item)


@router.get("/runs/{run_id}/calls", response=Listing[CallOut])
def list_calls(request: ApiRequest, run_id: str, window: Query[Window]) -> dict[str, Any]:
    return listing(get_object_or_404(runs_of(request), pk=run_id).calls.all(), window, call_item)


@router.get("/runs/{run_id}/calls/{int:call_id}/prompt", response=Prompt)
def get_prompt(request: ApiRequest, run_id: str, call_id: int) -> dict[str, Any]:
    """What the call sent."""
    call = get_object_or_404(request.auth.org.calls, run=run_id, pk=call_id)
    return {"messages": messages_of(call), **schemas_of(call)}


@router.post("/runs/{run_id}/cancel", response=RunOut, auth=needs("cancel"))
def cancel_run(request: ApiRequest, run_id: str) -> dict[str, Any]:
    cancel(request.auth, get_object_or_404(runs_of(request), pk=run_id))
    return get_run(request, run_id)


@router.post("/runs/{run_id}/resume", response=RunOut, auth=needs("cancel"))
def resume_run(request: ApiRequest, run_id: str, body: Instructions = Instructions()) -> dict[str, Any]:  # noqa: B008
    """For reviewers and admins. An action that waits for approval is not run."""
    resume(request.auth, get_object_or_404(runs_of(request), pk=run_id), body.instructions or "")
    return get_run(request, run_id)


@router.post("/runs/{run_id}/continue", response={201: RunOut}, auth=needs("edit"))
def continue_run(request: ApiRequest, run_id: str, body: Continuation = Continuation()) -> Status[dict[str, Any]]:  # noqa: B008
    """Launches a stopped run's content and inputs again, with an account of what that run did."""
    stopped = get_object_or_404(request.auth.org.runs, pk=run_id)
    return Status(201, run_detail(continue_from(request.auth, stopped, repeat_writes=body.repeat_writes)))

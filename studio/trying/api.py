from datetime import datetime
from typing import Annotated, Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import AfterValidator, BaseModel, Field

from runs.api.shapes import RunOut, run_detail
from runs.engine.launch import launch
from runs.engine.plan import TrialMode
from runs.models import Example, Rehearsal, Turn
from runs.past_prompts import messages_of, schemas_of
from runs.trials import examples, rehearsing
from runs.trials.expectations import Expectations
from runs.trials.playing import actions_of, call_of, play, waiting_turn
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from studio.core.content.limits import Dollars
from studio.core.content.schema import parse_content
from studio.editor.api import CaseOut, MatchRate, Number
from studio.editor.lifecycle import Title, case_of, shallow
from studio.trying.from_files import MOST_FILES, draft_from_files
from studio.trying.lookups import example_of, rehearsal_of
from studio.trying.report import RehearsalBrief, RehearsalReport, brief_of, report_of

router = Router(tags=["trying"])


class NewTrial(Strict):
    inputs: dict[str, Any] = {}
    published: bool = Field(False, description="Tries the published revision, not the draft")
    allow_reads: bool = Field(False, description="Lets it make read-only calls to other systems")
    by_hand: bool = Field(False, description="You play the model, at no cost")
    model: str = Field("", max_length=200, description="By hand: the model whose window and prices apply")
    context_window: int | None = Field(None, ge=1024, le=10**8, description="By hand: the window, in tokens")


class OfferedAction(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class TurnOut(BaseModel):
    id: int
    run: str
    wants_summary: bool
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]] | None = None
    reply_schema: dict[str, Any] | None = None
    segments: dict[str, int]
    reply_cap: int
    actions: list[OfferedAction]


class Move(Strict):
    action: str = Field("", max_length=100)
    arguments: Annotated[dict[str, Any], AfterValidator(shallow)] = {}
    text: str = Field("", max_length=100_000, description="A thought, or the summary that the turn asks for")


class NewExample(Strict):
    name: Title | None = None


class ExampleChange(NewExample):
    expected: Expectations | None = Field(None, description="Replaces all of them")
    version: Number | None = Field(None, description="Refuses the change if the expectations are newer")


class ExampleBrief(Schema):
    id: int
    name: str
    run_id: str | None
    inputs: dict[str, Any]
    expected: dict[str, Any]
    version: int
    created: datetime


class RecordingOut(Schema):
    tool: str
    arguments: dict[str, Any]
    success: bool
    result: Any


class DecisionKept(Schema):
    kind: str
    question: str
    decision: str
    text: str
    arguments: dict[str, Any] | None
    decided_arguments: dict[str, Any] | None


class ExceptionKept(Schema):
    label: str
    opinion: str | None
    verdict: str | None


class ExampleOut(ExampleBrief):
    recordings: list[RecordingOut]
    decisions: list[DecisionKept]
    exceptions: dict[str, ExceptionKept]


class CorrectedRun(BaseModel):
    run: str
    corrections: int


class NewRehearsal(Strict):
    max_cost_usd: Dollars = Field(rehearsing.USUAL_BUDGET, description="For all of its runs together")
    connection: str | None = Field(None, max_length=60, description="Stands in for each of the draft's models")


class ChosenFiles(Strict):
    documents: list[str] = Field(min_length=2, max_length=MOST_FILES, description="Each as doc:ID")
    name: Title | None = None


class DraftFromFiles(Schema):
    case: CaseOut
    match_rate: MatchRate


@router.post("/cases/_from-files", response={201: DraftFromFiles}, auth=needs("edit"))
def start_from_files(request: ApiRequest, body: ChosenFiles) -> Status[dict[str, Any]]:
    """Makes a draft reconciliation whose rules are worked out from the documents' values."""
    case, rate = draft_from_files(request.auth, body.documents, body.name or "")
    return Status(201, {"case": case, "match_rate": rate})


@router.post("/cases/{slug}/trials", response={201: RunOut}, auth=needs("edit"))
def start_trial(request: ApiRequest, slug: str, body: NewTrial) -> Status[dict[str, Any]]:
    case, mode = case_of(request.auth, slug), TrialMode(**body.model_dump(exclude={"inputs", "published"}))
    content = None if body.published else parse_content(case.draft)
    run = launch(case.org, content, body.inputs, case=case, user=request.auth.user, trial=True, mode=mode)
    return Status(201, run_detail(run))


@router.get("/runs/{run_id}/turn", response=TurnOut)
def get_turn(request: ApiRequest, run_id: str) -> dict[str, Any]:
    """The prompt that waits for whoever plays the model, in this run or one under it."""
    turn = waiting_turn(get_object_or_404(request.auth.org.runs, pk=run_id))
    if turn is None:
        raise Http404("No turn is waiting.")
    shown = {name: getattr(turn, name) for name in ("id", "wants_summary", "segments", "reply_cap")}
    actions = [spec.model_dump() for spec in actions_of(turn).values()]
    call = call_of(turn)
    return shown | schemas_of(call) | {"run": turn.run_id, "messages": messages_of(call), "actions": actions}


@router.post("/turns/{int:turn_id}", response=RunOut, auth=needs("edit"))
def play_turn(request: ApiRequest, turn_id: int, body: Move) -> dict[str, Any]:
    turn = get_object_or_404(Turn, run__org=request.auth.org, pk=turn_id)
    play(request.auth, turn, body.action, body.arguments, body.text)
    return run_detail(request.auth.org.runs.get(pk=turn.run.root_id))


@router.post("/runs/{run_id}/example", response={201: ExampleOut}, auth=needs("edit"))
def keep_example(request: ApiRequest, run_id: str, body: NewExample = NewExample()) -> Status[Example]:  # noqa: B008
    run = get_object_or_404(request.auth.org.runs, pk=run_id)
    return Status(201, examples.keep(request.auth, run, body.name or ""))


@router.get("/cases/{slug}/examples", response=Listing[ExampleBrief])
def list_examples(request: ApiRequest, slug: str, window: Query[Window]) -> dict[str, Any]:
    return listing(case_of(request.auth, slug).examples.defer("decisions", "exceptions"), window)


@router.get("/cases/{slug}/corrections", response=Listing[CorrectedRun])
def list_corrections(request: ApiRequest, slug: str) -> dict[str, Any]:
    """Recent runs in which reviewers corrected the model, and which are not examples yet."""
    items = [{"run": run.pk, "corrections": count} for run, count in examples.offered(case_of(request.auth, slug))]
    return {"items": items, "count": len(items)}


@router.get("/cases/{slug}/examples/{int:example_id}", response=ExampleOut)
def get_example(request: ApiRequest, slug: str, example_id: int) -> Example:
    return example_of(request.auth, slug, example_id)


@router.patch("/cases/{slug}/examples/{int:example_id}", response=ExampleOut, auth=needs("edit"))
def change_example(request: ApiRequest, slug: str, example_id: int, body: ExampleChange) -> Example:
    example = example_of(request.auth, slug, example_id)
    expected = body.expected or Expectations.model_validate(example.expected)
    examples.change(request.auth, example, body.name or example.name, expected, body.version or example.version)
    return example


@router.delete("/cases/{slug}/examples/{int:example_id}", response={204: None}, auth=needs("edit"))
def delete_example(request: ApiRequest, slug: str, example_id: int) -> Status[None]:
    examples.delete(request.auth, example_of(request.auth, slug, example_id))
    return Status(204, None)


@router.post("/cases/{slug}/rehearsals", response={201: RehearsalReport}, auth=needs("edit"))
def start_rehearsal(request: ApiRequest, slug: str, body: NewRehearsal = NewRehearsal()) -> Status[RehearsalReport]:  # noqa: B008
    """Runs the draft and the published revision over the examples."""
    case = case_of(request.auth, slug)
    return Status(201, report_of(rehearsing.rehearse(case, body.max_cost_usd, body.connection or "", request.auth)))


@router.get("/cases/{slug}/rehearsals", response=Listing[RehearsalBrief])
def list_rehearsals(request: ApiRequest, slug: str, window: Query[Window]) -> dict[str, Any]:
    rehearsals = Rehearsal.objects.filter(case=case_of(request.auth, slug)).select_related("revision")
    return listing(rehearsals.defer("content", "revision__content"), window, brief_of)


@router.get("/cases/{slug}/rehearsals/{int:rehearsal_id}", response=RehearsalReport)
def get_rehearsal(request: ApiRequest, slug: str, rehearsal_id: int) -> RehearsalReport:
    return report_of(rehearsal_of(request.auth, slug, rehearsal_id))


@router.post("/cases/{slug}/rehearsals/{int:rehearsal_id}/cancel", response=RehearsalReport, auth=needs("edit"))
def cancel_rehearsal(request: ApiRequest, slug: str, rehearsal_id: int) -> RehearsalReport:
    rehearsing.cancel(request.auth, rehearsal_of(request.auth, slug, rehearsal_id))
    return get_rehearsal(request, slug, rehearsal_id)

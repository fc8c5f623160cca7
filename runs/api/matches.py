from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Status
from pydantic import BaseModel, ConfigDict, Field

from runs.evidence.matches import verdict_of
from runs.exceptions import deciding
from runs.exceptions.items import decision_item, exception_items, open_items, with_people
from runs.exceptions.proof import Proof
from runs.exceptions.report import download_report, inputs_of
from runs.exceptions.standing import LEFT_OPEN, Standing, State, money_of
from runs.models import Decision, Match
from runs.models.evidence import DecisionKind
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict

router = Router(tags=["matches"])
MATCH = "/runs/{run_id}/matches/{step}"
Reason = Literal["missing", "mismatch", "duplicate", "tie", "suggested"]
Advice = Literal["unjudged", "accept", "reject", "match"]
Rows = dict[str, list[dict[str, Any]]]
Ids = Annotated[list[Annotated[str, Field(pattern=r"^[A-Za-z0-9_:]+$", max_length=80)]], Field(max_length=100_000)]


class Candidate(BaseModel):
    model_config = ConfigDict(extra="allow")

    score: float
    rows: Rows


class Finding(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    reason: Reason | None
    rows: Rows
    candidates: list[Candidate]


class MatchOut(BaseModel):
    name: str
    rules: dict[str, Any]
    chosen_by_model: bool
    summary: dict[str, Any]
    verdict: str
    counts: dict[str, int] = Field(description="Exceptions by state")
    frozen: bool


class NewDecision(Strict):
    decision: DecisionKind | Literal["confirm"]
    exceptions: Ids = Field([], description="A match joins all of their open rows; the rest decide each one")
    rows: Ids = Field([], description="To match particular rows, their `row_ids`")
    candidate: int | None = Field(None, ge=1, description="To match one exception with its candidate, counted from 1")
    group: str = Field("", description="To reopen, the id of a matched group")
    note: str = ""


class DecisionOut(BaseModel):
    id: int
    exception: str
    decision: DecisionKind
    row_ids: list[str]
    money: str | None = Field(description="At stake or, in a match, the difference left")
    currency: str
    note: str
    by: str
    at: datetime
    undone_by: str | None
    undone_at: datetime | None


class Decided(Listing[DecisionOut]):
    totals: list[dict[str, str]] = Field(description="Money by currency")


class ProofOut(BaseModel):
    holds: bool
    rows: list[dict[str, Any]]
    money: list[dict[str, Any]]
    balances: list[dict[str, Any]]
    inputs: list[dict[str, str]]


def match_of(request: ApiRequest, run_id: str, step: str) -> Match:
    return get_object_or_404(Match.of(request.auth.org), run=run_id, name=step)


@router.get(MATCH, response=MatchOut)
def get_match(request: ApiRequest, run_id: str, step: str) -> dict[str, Any]:
    match = match_of(request, run_id, step)
    standing = Standing(match)
    return vars(match) | {"verdict": verdict_of([match]), "counts": standing.counts(), "frozen": standing.is_frozen}


@router.get(f"{MATCH}/groups", response=Listing[Finding])
def list_groups(request: ApiRequest, run_id: str, step: str, window: Query[Window]) -> dict[str, Any]:
    """What the rules matched. One that is `reopened` is among the exceptions too."""
    standing = Standing(match_of(request, run_id, step))
    groups = standing.result.groups(window.offset, window.limit)
    items = [group | {"reopened": group["id"] in standing.reopened} for group in groups]
    return {"items": items, "count": standing.match.summary["matched_groups"]}


@router.get(f"{MATCH}/exceptions", response=Listing[Finding])
def list_exceptions(
    request: ApiRequest,
    run_id: str,
    step: str,
    window: Query[Window],
    reason: Reason | None = None,
    state: State | None = None,
    opinion: Advice | None = None,
) -> dict[str, Any]:
    """Largest money first, each with its state, its decisions and the newest opinion of a model, if any."""
    standing = Standing(match_of(request, run_id, step))
    found = standing.where(reason=reason, state=state, opinion=opinion)
    return {"items": exception_items(standing, found.slice(window.offset, window.limit)), "count": found.height}


@router.get(f"{MATCH}/decisions", response=Listing[DecisionOut])
def list_decisions(request: ApiRequest, run_id: str, step: str, window: Query[Window]) -> dict[str, Any]:
    """Oldest first, with those that were undone."""
    return listing(with_people(match_of(request, run_id, step)), window, decision_item)


@router.post(f"{MATCH}/decisions", response={201: Decided}, auth=needs("cancel"))
def decide_exceptions(request: ApiRequest, run_id: str, step: str, body: NewDecision) -> Status[dict[str, Any]]:
    """For reviewers and admins, until sign-off. If anything named is decided already, nothing changes."""
    member, match = request.auth, match_of(request, run_id, step)
    allowed = {"match": {"exceptions", "rows", "candidate"}, "reopen": {"group"}}.get(body.decision, {"exceptions"})
    for name in {"exceptions", "rows", "candidate", "group"} - allowed:
        if getattr(body, name):
            raise ValidationError({name: f"This does not go with the decision {body.decision}."})
    if body.decision == Decision.Kind.MATCH:
        made = [deciding.match_rows(member, match, **body.model_dump(include=allowed | {"note"}))]
    elif body.decision == "confirm":
        made = deciding.confirm(member, match, body.exceptions, body.note)
    elif body.decision == Decision.Kind.REOPEN:
        made = [deciding.reopen(member, match, body.group, body.note)]
    else:
        made = deciding.settle(member, match, body.decision, body.exceptions, body.note)
    totals = money_of((each.currency, each.money) for each in made)
    return Status(201, {"items": [decision_item(each) for each in made], "count": len(made), "totals": totals})


@router.post(f"{MATCH}/decisions/{{number}}/undo", response=DecisionOut, auth=needs("cancel"))
def undo_decision(request: ApiRequest, run_id: str, step: str, number: Path[int]) -> dict[str, Any]:
    decision = get_object_or_404(match_of(request, run_id, step).decisions, pk=number)
    deciding.undo(request.auth, decision)
    return decision_item(decision)


@router.get(f"{MATCH}/open-items", response=Listing[dict[str, Any]])
def list_open_items(request: ApiRequest, run_id: str, step: str, window: Query[Window]) -> dict[str, Any]:
    """Each row that is undecided or carried forward, oldest first, with its age and notes."""
    standing = Standing(match_of(request, run_id, step))
    return {"items": open_items(standing, window.limit, window.offset), "count": standing.rows.filter(LEFT_OPEN).height}


@router.get(f"{MATCH}/proof", response=ProofOut)
def get_proof(request: ApiRequest, run_id: str, step: str) -> dict[str, Any]:
    match = match_of(request, run_id, step)
    return Proof(Standing(match)).as_json() | {"inputs": inputs_of(match)}


@router.get(f"{MATCH}/report.xlsx")
def get_report(request: ApiRequest, run_id: str, step: str) -> FileResponse:
    """The workbook. After sign-off it is the same file every time."""
    return download_report(match_of(request, run_id, step))

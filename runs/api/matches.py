from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict

from runs.evidence.matches import result_of, verdict_of
from runs.models import Match
from studio.core.api.auth import ApiRequest
from studio.core.api.paging import Listing, Window

router = Router(tags=["matches"])
Reason = Literal["missing", "mismatch", "duplicate", "tie", "suggested"]
Rows = dict[str, list[dict[str, Any]]]
OPINION_FIELDS = ("exception_id", "decision", "reason", "confidence")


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


def match_of(request: ApiRequest, run_id: str, step: str) -> Match:
    return get_object_or_404(Match, run__org=request.auth.org, run=run_id, name=step)


@router.get("/runs/{run_id}/matches/{step}", response=MatchOut)
def get_match(request: ApiRequest, run_id: str, step: str) -> dict[str, Any]:
    match = match_of(request, run_id, step)
    return vars(match) | {"verdict": verdict_of([match])}


@router.get("/runs/{run_id}/matches/{step}/groups", response=Listing[Finding])
def list_groups(request: ApiRequest, run_id: str, step: str, window: Query[Window]) -> dict[str, Any]:
    match = match_of(request, run_id, step)
    return {"items": result_of(match).groups(window.offset, window.limit), "count": match.summary["matched_groups"]}


@router.get("/runs/{run_id}/matches/{step}/exceptions", response=Listing[Finding])
def list_exceptions(
    request: ApiRequest, run_id: str, step: str, window: Query[Window], reason: Reason | None = None
) -> dict[str, Any]:
    """Largest money first, each with the newest opinion of a model, if any."""
    match = match_of(request, run_id, step)
    items = result_of(match).exceptions(window.offset, window.limit, reason=reason)
    opinions = match.opinions.filter(exception_id__in=[item["id"] for item in items])
    newest = {each.pop("exception_id"): each for each in map(dict, opinions.values(*OPINION_FIELDS))}
    count = sum(cause["count"] for cause in match.summary["causes"] if reason in (None, cause["reason"]))
    return {"items": [item | {"opinion": newest.get(item["id"])} for item in items], "count": count}

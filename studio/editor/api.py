from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError
from django.db import transaction
from ninja import Query, Router, Schema, Status
from pydantic import AfterValidator, Field

from runs.trials.rehearsing import set_required
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.cases.models import Case, Revision
from studio.core.content.base import Strict
from studio.core.content.limits import Dollars
from studio.core.content.schema import dump_content, parse_content
from studio.core.errors import Conflict, blamed_on, field_messages
from studio.editor import lifecycle
from studio.editor.drafts import as_stored
from studio.editor.forecast import Forecast, forecast
from studio.editor.lifecycle import CaseFile, Slug, Title, case_of, revision_of, shallow
from studio.editor.match_rate import match_rate
from studio.editor.publishing import create_case, publish, save_draft, save_merged, set_case_cap
from studio.editor.wording import differences

router = Router(tags=["cases"])
Draft = Annotated[dict[str, Any], AfterValidator(shallow), AfterValidator(as_stored)]
Number = Annotated[int, Field(ge=1, le=2**31 - 1)]


class NewCase(Strict):
    slug: Slug
    name: Title
    description: str = Field("", max_length=2000)
    content: Draft = {}
    monthly_cost_usd: Dollars | None = None


class CaseChange(Strict):
    slug: Slug | None = Field(None, description="Cannot change")
    name: Title | None = None
    description: str | None = Field(None, max_length=2000)
    content: Draft | None = None
    base: Draft | None = Field(None, description="The content as you read it. Others' changes since then are kept")
    monthly_cost_usd: Dollars | None = Field(None, description="Only an admin may change it. Null removes the cap")
    archived: bool | None = None
    requires_rehearsal: bool | None = Field(None, description="Publishing then needs a passing rehearsal of the draft")
    draft_version: Number | None = Field(None, description="Refuses the change if the draft is newer")


class Publication(CaseChange):
    note: str = Field("", max_length=2000)


class Copy(Strict):
    slug: Slug | None = None
    name: Title | None = None


class Restoration(Strict):
    draft_version: Number | None = Field(None, description="Refuses the change if the draft is newer")


class ForecastRequest(Strict):
    content: Draft


class MatchTrial(Strict):
    step: Draft = Field(description="A match step")
    samples: dict[str, str] = Field({}, description="A doc:ID for each input among its sources")


class CaseOut(Schema):
    slug: str
    name: str
    description: str
    content: dict[str, Any] = Field(validation_alias="draft")
    draft_version: int
    revision: int | None = Field(None, validation_alias="published.number")
    has_changes: bool
    monthly_cost_usd: Decimal | None
    archived: bool
    requires_rehearsal: bool
    updated: datetime


class RevisionOut(Schema):
    number: int
    note: str
    content: dict[str, Any]
    published_by: str | None = Field(None, validation_alias="published_by.email")
    created: datetime


class DifferenceOut(Schema):
    path: str
    section: str
    label: str
    before: str | None
    after: str | None


class Differences(Schema):
    items: list[DifferenceOut]
    count: int


class MatchRate(Schema):
    rate: float | None
    matched_groups: int
    exception_count: int
    sources: dict[str, dict[str, int | float | None]]
    passes: list[int]
    causes: list[dict[str, Any]]


@router.post("/cases", response={201: CaseOut}, auth=needs("edit"))
def create(request: ApiRequest, body: NewCase) -> Status[Case]:
    """The content is a draft: it may lack fields until it is published."""
    with transaction.atomic():
        case = create_case(request.auth, body.slug, body.name, _draft(body.content), body.description)
        set_case_cap(request.auth, case, body.monthly_cost_usd)
    return Status(201, case)


@router.get("/cases", response=Listing[CaseOut])
def list_cases(request: ApiRequest, window: Query[Window], archived: bool | None = None) -> dict[str, Any]:
    cases = request.auth.org.cases.select_related("published")
    return listing(cases if archived is None else cases.filter(archived=archived), window)


@router.post("/cases/_import", response={201: CaseOut}, auth=needs("edit"))
def import_case(request: ApiRequest, body: CaseFile) -> Status[Case]:
    """Makes a new draft from an export. A slug that is taken gets a number."""
    return Status(201, lifecycle.import_case(request.auth, body))


@router.get("/cases/{slug}", response=CaseOut)
def get_case(request: ApiRequest, slug: str) -> Case:
    return case_of(request.auth, slug)


@router.patch("/cases/{slug}", response=CaseOut, auth=needs("edit"))
def change_case(request: ApiRequest, slug: str, body: CaseChange) -> Case:
    case = case_of(request.auth, slug)
    if body.slug not in (None, slug):
        raise ValidationError({"slug": "A slug cannot change. Duplicate the case instead."})
    fields = body.model_dump(include={"name", "description"}, exclude_none=True)
    if body.content is not None and body.base is None:
        fields["draft"] = _draft(body.content)
    with transaction.atomic():
        if fields or body.draft_version not in (None, case.draft_version):
            save_draft(request.auth, case, body.draft_version or case.draft_version, **fields)
        if body.content is not None and body.base is not None:
            mine = {"content": _draft(body.content)}
            if clashes := save_merged(request.auth, case, {"content": body.base}, mine, {}):
                places = ", ".join(".".join(map(str, clash.place)) for clash in clashes)
                raise Conflict(f"Someone else has also changed {places}.")
        if "monthly_cost_usd" in body.model_fields_set:
            set_case_cap(request.auth, case, body.monthly_cost_usd)
        if body.archived is not None:
            lifecycle.set_archived(request.auth, case, body.archived)
        if body.requires_rehearsal is not None:
            set_required(request.auth, case, body.requires_rehearsal)
    return case


@router.post("/cases/{slug}/publish", response={201: CaseOut}, auth=needs("edit"))
def publish_case(request: ApiRequest, slug: str, body: Publication = Publication()) -> Status[Case]:  # noqa: B008
    """Saves any changes to the draft, then publishes it."""
    case = change_case(request, slug, body)
    publish(request.auth, case, body.note)
    return Status(201, case)


@router.get("/cases/{slug}/revisions", response=Listing[RevisionOut])
def list_revisions(request: ApiRequest, slug: str, window: Query[Window]) -> dict[str, Any]:
    return listing(case_of(request.auth, slug).revisions.select_related("published_by"), window)


@router.get("/cases/{slug}/revisions/{number}", response=RevisionOut)
def get_revision(request: ApiRequest, slug: str, number: int) -> Revision:
    return revision_of(case_of(request.auth, slug), number)


@router.post("/cases/{slug}/revisions/{number}/restore", response=CaseOut, auth=needs("edit"))
def restore_revision(request: ApiRequest, slug: str, number: int, body: Restoration = Restoration()) -> Case:  # noqa: B008
    """The revision replaces the draft. Runs use it once it is published again."""
    case = case_of(request.auth, slug)
    lifecycle.restore(request.auth, case, revision_of(case, number), body.draft_version or case.draft_version)
    return case


@router.get("/cases/{slug}/diff", response=Differences)
def get_diff(request: ApiRequest, slug: str, before: int | None = None, after: int | None = None) -> dict[str, Any]:
    """Between two revisions: by default the published one and the draft."""
    case = case_of(request.auth, slug)
    old = case.published if before is None else revision_of(case, before)
    new = _as_published(case.draft) if after is None else revision_of(case, after).content
    found = differences(case.org, old.content if old else {}, new)
    return {"items": [each._asdict() for each in found], "count": len(found)}


@router.post("/cases/{slug}/duplicate", response={201: CaseOut}, auth=needs("edit"))
def duplicate_case(request: ApiRequest, slug: str, body: Copy = Copy()) -> Status[Case]:  # noqa: B008
    return Status(201, lifecycle.duplicate(request.auth, case_of(request.auth, slug), body.slug, body.name))


@router.get("/cases/{slug}/export", response=CaseFile)
def export_case(request: ApiRequest, slug: str, revision: int | None = None) -> CaseFile:
    case = case_of(request.auth, slug)
    return lifecycle.exported(case, None if revision is None else revision_of(case, revision))


@router.get("/cases/{slug}/forecast", response=Forecast)
def forecast_case(request: ApiRequest, slug: str) -> Forecast:
    """Of the draft. No model is called."""
    case = case_of(request.auth, slug)
    return forecast(case.org, case.draft, case)


@router.post("/forecast", response=Forecast, auth=needs("edit"))
def forecast_content(request: ApiRequest, body: ForecastRequest) -> Forecast:
    """Of content that need not be saved, or complete. No model is called."""
    return forecast(request.auth.org, body.content)


@router.post("/match-rate", response=MatchRate, auth=needs("edit"))
def try_rules(request: ApiRequest, body: MatchTrial) -> dict[str, Any]:
    """Runs a match step's rules, and stores nothing."""
    with blamed_on("step"):
        return match_rate(request.auth.org, body.step, body.samples)


def _as_published(draft: dict[str, Any]) -> dict[str, Any]:
    try:
        return dump_content(parse_content(draft))
    except pydantic.ValidationError:
        return draft


def _draft(content: dict[str, Any]) -> dict[str, Any]:
    try:
        parse_content(content)
    except pydantic.ValidationError as error:
        if any(problem["type"] not in ("missing", "too_short", "string_too_short") for problem in error.errors()):
            raise ValidationError(field_messages(error, "content")) from error
    return content

from datetime import datetime
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.cases.models import Case
from studio.core.content.base import Strict
from studio.core.content.schema import parse_content
from studio.core.errors import field_messages
from studio.editor.publishing import create_case, publish, save_draft

router = Router(tags=["cases"])
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=80)]
Title = Annotated[str, Field(min_length=1, max_length=120)]


class NewCase(Strict):
    slug: Slug
    name: Title
    description: str = Field("", max_length=2000)
    content: dict[str, Any] = {}


class CaseChange(Strict):
    slug: Slug | None = Field(None, description="Cannot change")
    name: Title | None = None
    description: str | None = Field(None, max_length=2000)
    content: dict[str, Any] | None = None
    draft_version: int | None = Field(None, ge=1, le=2**31 - 1, description="Refuses the change if the draft is newer")


class Publication(CaseChange):
    note: str = Field("", max_length=2000)


class CaseOut(Schema):
    slug: str
    name: str
    description: str
    content: dict[str, Any] = Field(validation_alias="draft")
    draft_version: int
    revision: int | None = Field(None, validation_alias="published.number")
    archived: bool
    updated: datetime


def case_of(request: ApiRequest, slug: str) -> Case:
    return get_object_or_404(request.auth.org.cases.select_related("published"), slug=slug)


@router.post("/cases", response={201: CaseOut}, auth=needs("edit"))
def create(request: ApiRequest, body: NewCase) -> Status[Case]:
    """The content is a draft: it may lack fields until it is published."""
    return Status(201, create_case(request.auth, body.slug, body.name, _draft(body.content), body.description))


@router.get("/cases", response=Listing[CaseOut])
def list_cases(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.cases.select_related("published"), window)


@router.get("/cases/{slug}", response=CaseOut)
def get_case(request: ApiRequest, slug: str) -> Case:
    return case_of(request, slug)


@router.patch("/cases/{slug}", response=CaseOut, auth=needs("edit"))
def change_case(request: ApiRequest, slug: str, body: CaseChange) -> Case:
    case = case_of(request, slug)
    if body.slug not in (None, slug):
        raise ValidationError({"slug": "A slug cannot change. Duplicate the case instead."})
    fields = body.model_dump(include={"name", "description"}, exclude_none=True)
    fields |= {} if body.content is None else {"draft": _draft(body.content)}
    if fields or body.draft_version not in (None, case.draft_version):
        save_draft(request.auth, case, body.draft_version or case.draft_version, **fields)
    return case


@router.post("/cases/{slug}/publish", response={201: CaseOut}, auth=needs("edit"))
def publish_case(request: ApiRequest, slug: str, body: Publication = Publication()) -> Status[Case]:  # noqa: B008
    """Saves any changes to the draft, then publishes it."""
    case = change_case(request, slug, body)
    publish(request.auth, case, body.note)
    return Status(201, case)


def _draft(content: dict[str, Any]) -> dict[str, Any]:
    try:
        parse_content(content)
    except pydantic.ValidationError as error:
        if any(problem["type"] not in ("missing", "too_short", "string_too_short") for problem in error.errors()):
            raise ValidationError(field_messages(error, "content")) from error
    return content

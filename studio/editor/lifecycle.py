"""Copying, restoring, archiving, exporting and importing a case."""

from itertools import count
from typing import Annotated, Any, Literal

from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils.text import slugify
from pydantic import AfterValidator, Field, StringConstraints

from studio.core.cases.models import Case, Revision
from studio.core.content.base import Strict
from studio.core.orgs.models import Member, Org, audit
from studio.core.pages.schema_forms.form import is_too_deep
from studio.editor.drafts import as_stored
from studio.editor.publishing import create_case, save_draft

Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=80)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]


def shallow(content: dict[str, Any]) -> dict[str, Any]:
    if is_too_deep(content):
        raise ValueError("This is nested more deeply than any case is.")
    return content


class CaseFile(Strict):
    format: Literal["process-studio-case"]
    slug: Slug
    name: Title
    description: str = Field("", max_length=2000)
    content: Annotated[dict[str, Any], AfterValidator(shallow)]


def case_of(member: Member, slug: str) -> Case:
    return get_object_or_404(member.org.cases.select_related("published"), slug=slug.replace("\0", "?"))


def revision_of(case: Case, number: int) -> Revision:
    return get_object_or_404(case.revisions.select_related("published_by"), number=number)


def free_slug(org: Org, wanted: str) -> str:
    stem = slugify(wanted)[:70] or "case"
    taken = set(org.cases.filter(slug__startswith=stem).values_list("slug", flat=True))
    return next(slug for number in count(1) if (slug := f"{stem}-{number}" if number > 1 else stem) not in taken)


def duplicate(member: Member, case: Case, slug: str | None = None, name: str | None = None) -> Case:
    """The copy is a draft, with no history."""
    slug, name = slug or free_slug(member.org, f"{case.slug}-copy"), name or f"{case.name[:113]} (copy)"
    extra = {"samples": case.samples, "monthly_cap_nano": case.monthly_cap_nano}
    return create_case(member, slug, name, case.draft, case.description, **extra)


def restore(member: Member, case: Case, revision: Revision, version: int) -> None:
    """The revision becomes the draft. Runs use it once it is published again."""
    with transaction.atomic():
        save_draft(member, case, version, draft=revision.content)
        audit(member, "case.restored", case.slug, revision=revision.number)


def set_archived(member: Member, case: Case, archived: bool) -> None:
    with transaction.atomic():
        if Case.objects.filter(pk=case.pk, archived=not archived).update(archived=archived):
            audit(member, "case.archived" if archived else "case.unarchived", case.slug)
    case.archived = archived


def exported(case: Case, revision: Revision | None = None) -> CaseFile:
    content = revision.content if revision else case.draft
    about: dict[str, Any] = {"slug": case.slug, "name": case.name, "description": case.description}
    return CaseFile.model_construct(format="process-studio-case", content=content, **about)


def import_case(member: Member, file: CaseFile) -> Case:
    """Always a new draft: what it names may not exist here, and publishing says so."""
    taken = member.org.cases.filter(slug=file.slug).exists()
    slug = free_slug(member.org, file.slug) if taken else file.slug
    return create_case(member, slug, file.name, as_stored(file.content), file.description)

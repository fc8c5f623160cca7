"""Saving a case's draft, and publishing it as a revision that never changes."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from runs.engine.planning import check_content
from runs.trials.rehearsing import require_rehearsal
from studio.core.cases.models import Case, Revision
from studio.core.content.schema import dump_content, parse_content
from studio.core.errors import Conflict
from studio.core.fields import json_text
from studio.core.money import to_nano
from studio.core.orgs.models import Member, audit
from studio.editor.drafts import as_stored
from studio.editor.merging import Clash, Merge

STALE = "Someone else changed this case since you opened it."


def create_case(
    member: Member, slug: str, name: str, content: dict[str, Any], description: str = "", **fields: Any
) -> Case:
    try:
        with transaction.atomic():
            case = Case.objects.create(
                org=member.org, slug=slug, name=name, draft=content, description=description, **fields
            )
            audit(member, "case.created", slug)
    except IntegrityError as error:
        raise ValidationError({"slug": "There is already a case with this slug."}) from error
    return case


def save_draft(member: Member, case: Case, version: int, **fields: Any) -> None:
    """`version` is the draft that the change was made to."""
    with transaction.atomic():
        unchanged = Case.objects.filter(pk=case.pk, draft_version=version)
        if not unchanged.update(draft_version=F("draft_version") + 1, updated=timezone.now(), **fields):
            raise Conflict(STALE)
        audit(member, "case.edited", case.slug)
    case.refresh_from_db()


def publish(member: Member, case: Case, note: str = "") -> Revision:
    """Runs that have started keep the revision that they were launched with."""
    content = parse_content(case.draft)
    check_content(member.org, content)
    with transaction.atomic():
        if not Case.objects.filter(pk=case.pk, draft_version=case.draft_version).update(updated=timezone.now()):
            raise Conflict(STALE)
        require_rehearsal(case, content)
        number = case.revisions.count() + 1
        revision = case.revisions.create(
            number=number, content=dump_content(content), note=note, published_by=member.user
        )
        case.published = revision
        case.save(update_fields=["published"])
        audit(member, "case.published", case.slug, revision=number)
    return revision


def set_case_cap(member: Member, case: Case, cap: Decimal | None) -> None:
    if cap == case.monthly_cost_usd:
        return
    member.require("administer")
    with transaction.atomic():
        Case.objects.filter(pk=case.pk).update(monthly_cap_nano=None if cap is None else to_nano(cap))
        audit(member, "case.cap_changed", case.slug, before=case.monthly_cost_usd, after=cap)
    case.refresh_from_db()


def editable(case: Case) -> dict[str, Any]:
    """What people change, under its names in the API."""
    return {"name": case.name, "description": case.description, "content": case.draft}


def save_merged(
    member: Member, case: Case, base: dict[str, Any], mine: dict[str, Any], choices: Mapping[str, Any]
) -> list[Clash]:
    """Saves the changes from `base` to `mine` over whatever others have saved since.

    They hold either the `content` of `editable`, or all of the rest. Where two people changed a field, and `choices`
    does not say whose value stays, nothing is saved.
    """
    with transaction.atomic():
        case.refresh_from_db(from_queryset=Case.objects.select_for_update(no_key=True))
        merge, theirs = Merge(choices), editable(case)
        rest = {name: value for name, value in theirs.items() if (name == "content") != ("content" in base)}
        merged = merge.of(rest | as_stored(base), rest | as_stored(mine), theirs)
        if not merge.clashes and json_text(merged) != json_text(theirs):
            fields = {"name": merged["name"], "description": merged.get("description", ""), "draft": merged["content"]}
            save_draft(member, case, case.draft_version, **fields)
    return merge.clashes

"""Saving a case's draft, and publishing it as a revision that never changes."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from runs.engine.planning import check_content
from studio.core.cases.models import Case, Revision
from studio.core.content.schema import dump_content, parse_content
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit

STALE = "Someone else changed this case since you opened it."


def create_case(member: Member, slug: str, name: str, content: dict[str, Any], description: str = "") -> Case:
    try:
        with transaction.atomic():
            case = Case.objects.create(org=member.org, slug=slug, name=name, draft=content, description=description)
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
        number = case.revisions.count() + 1
        revision = case.revisions.create(
            number=number, content=dump_content(content), note=note, published_by=member.user
        )
        case.published = revision
        case.save(update_fields=["published"])
        audit(member, "case.published", case.slug, revision=number)
    return revision

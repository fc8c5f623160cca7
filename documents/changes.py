"""What a person can change about a document. The file itself never changes."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction

from documents.models import Document
from documents.processing import queue, read_if_quick
from documents.readers.options import ReadOptions
from documents.tags import clean_tags, set_tags
from studio.core.orgs.models import Member, audit


def correct(member: Member, document: Document, changes: ReadOptions) -> Document:
    """Reads the document again, with these answers on top of the earlier ones."""
    _check(document, changes)
    with transaction.atomic():
        earlier = Document.objects.select_for_update().get(pk=document.pk).options
        options = ReadOptions(**earlier).merged(changes).plain()
        for layout in document.layouts():
            # Otherwise a correction that is taken back would return from memory.
            layout.options = ReadOptions(**layout.options).without(changes).plain()
            layout.save(update_fields=["options"])
        _read_again(document, options)
        audit(member, "document.corrected", document.pk, read=options)
    return read_if_quick(document)


def forget_corrections(member: Member, document: Document) -> Document:
    """Reads the document as if nobody had corrected it, or any file of its layout."""
    with transaction.atomic():
        document.layouts().delete()
        _read_again(document, {})
        audit(member, "document.corrections_forgotten", document.pk)
    return read_if_quick(document)


def retag(member: Member, document: Document, tags: Iterable[str]) -> None:
    names = clean_tags(tags)
    with transaction.atomic():
        set_tags(document, names)
        audit(member, "document.tagged", document.pk, tags=names)


def archive(member: Member, document: Document, archived: bool) -> None:
    """Hides every version from lists and pickers. Runs that used one keep their evidence."""
    with transaction.atomic():
        document.versions().update(is_archived=archived)
        audit(member, "document.archived" if archived else "document.restored", document.pk)
    document.is_archived = archived


def _read_again(document: Document, options: dict[str, object]) -> None:
    Document.objects.filter(pk=document.pk).update(
        options=options, status=Document.Status.PROCESSING, error="", reading=None
    )
    queue(document)


def _check(document: Document, changes: ReadOptions) -> None:
    preview = document.preview
    if preview is None:
        return
    sheets = preview.report["source"].get("sheets", [])
    if changes.sheet is not None and changes.sheet not in (*sheets, *range(1, len(sheets) + 1)):
        raise ValidationError({"read.sheet": f"There is no such sheet. The sheets are: {', '.join(sheets) or 'none'}."})
    # These change which columns there are.
    if changes.model_fields_set & {"encoding", "delimiter", "aligned", "sheet", "header_row"}:
        return
    if unknown := next((name for name in changes.columns if name not in preview.types), None):
        message = f"There is no such column. The columns are: {', '.join(preview.types)}."
        raise ValidationError({f"read.columns.{unknown}": message})

"""The job of reading a document."""

from datetime import timedelta
from functools import partial

from django.utils import timezone

from documents.events import announce_read
from documents.models import Document, Layout, Reading
from documents.readers.files import read_file
from documents.readers.options import ReadOptions
from documents.readers.outcome import REMARKS_FILE, ROWS_FILE, Outcome
from documents.storage import local_copy, move_to_storage, scratch_folder
from studio.core.jobs import dispatch
from studio.core.jobs.lease import Lease, release_connection
from studio.core.jobs.pool import run_heavy

# Up to this size, a file is read before its upload returns.
QUICK_BYTES = 2**20
HEAD_START = timedelta(seconds=3)
REMEMBERED_LAYOUTS = 1000


def queue(document: Document) -> None:
    """Call it in the transaction that changed the document, and `read_if_quick` after it."""
    if document.size > QUICK_BYTES:
        dispatch.wake(Document, document.pk)
    else:
        # Not due yet, so that no worker races this thread. One steps in if it dies.
        Document.objects.filter(pk=document.pk).update(due_at=timezone.now() + HEAD_START)


def read_if_quick(document: Document) -> Document:
    if document.size <= QUICK_BYTES:
        dispatch.advance(Document, document.pk, early=True)
    document.refresh_from_db()
    return document


def process(document: Document, lease: Lease) -> None:
    if document.status != Document.Status.PROCESSING:
        return
    newest = Layout.objects.filter(org=document.org_id).order_by("-updated_at")[:REMEMBERED_LAYOUTS]
    layouts = dict(newest.values_list("key", "options"))
    release_connection()
    original = local_copy(str(document.file))
    with scratch_folder() as folder:
        try:
            outcome = run_heavy(read_file, original, original.name, folder, ReadOptions(**document.options), layouts)
        except ValueError as error:
            lease.commit(partial(_fail, document, str(error)))
            return
        reading = Reading(
            document=document,
            kind=outcome.kind,
            row_count=outcome.row_count,
            columns=outcome.columns,
            report=outcome.model_dump(mode="json", exclude={"kind", "row_count", "columns"}),
        )
        for name in (ROWS_FILE, REMARKS_FILE):
            move_to_storage(folder / name, f"{reading.folder}/{name}")
    lease.commit(lambda: _record(document, reading, outcome, layouts))


def _is_current(document: Document) -> bool:
    """A correction made during the reading has queued another, which must be the one that counts."""
    return bool(Document.objects.values_list("options", flat=True).get(pk=document.pk) == document.options)


def _fail(document: Document, reason: str) -> None:
    if _is_current(document):
        document.give_up(reason)


def _record(document: Document, reading: Reading, outcome: Outcome, layouts: dict[str, dict[str, object]]) -> None:
    if not _is_current(document):
        return
    reading.save(force_insert=True)
    document.status = Document.Status.NEEDS_INPUT if outcome.questions else Document.Status.READY
    document.preview, document.reading = reading, None if outcome.questions else reading
    document.layout = document.layout or outcome.layout
    document.save(update_fields=["status", "preview", "reading", "layout"])
    if not outcome.questions and (corrections := ReadOptions(**document.options).for_next_file().plain()):
        earlier = ReadOptions.model_validate(layouts.get(document.layout, {}))
        options = earlier.merged(ReadOptions(**corrections)).plain()
        Layout.objects.update_or_create(org_id=document.org_id, key=document.layout, defaults={"options": options})
    announce_read(document)

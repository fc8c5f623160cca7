from datetime import datetime
from typing import Any, Literal

import polars as pl
from django.core.exceptions import ValidationError
from django.http import FileResponse
from ninja import File, Form, Query, Router, Status, UploadedFile
from pydantic import BaseModel

from documents import changes, uploads
from documents.listing import find_documents, get_document
from documents.models import Document, DocumentStatus, Reading
from documents.readers.options import Question, ReadOptions
from documents.references import ready_reading
from documents.slices import DocumentQuery, read_slice
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from studio.core.errors import Conflict

router = Router(tags=["Documents"])


class ColumnOut(BaseModel):
    name: str
    type: str
    scale: int = 0
    sum: str | None = None
    min: str | int | None = None
    max: str | int | None = None
    empty: int = 0
    flagged: int = 0
    decimal: str | None = None
    date_order: str | None = None
    note: str = ""


class SkippedOut(BaseModel):
    line: int
    reason: str
    text: str


class FlaggedOut(SkippedOut):
    column: str


class DocumentOut(BaseModel):
    id: str
    name: str
    version: int
    size: int
    sha256: str
    tags: list[str]
    archived: bool
    created_at: datetime
    run_id: str | None
    status: DocumentStatus
    error: str | None
    read: dict[str, Any]
    kind: Literal["rows", "text"] | None = None
    row_count: int | None = None
    columns: list[ColumnOut] = []
    source: dict[str, Any] = {}
    remembered: bool = False
    questions: list[Question] = []
    notices: list[str] = []
    skipped: list[SkippedOut] = []
    skipped_count: int = 0
    flagged: list[FlaggedOut] = []
    flagged_count: int = 0


class DocumentChanges(Strict):
    read: ReadOptions | None = None
    tags: list[str] | None = None
    archived: bool | None = None


class DocumentFilter(Window):
    search: str = ""
    tag: str = ""
    name: str = ""
    status: DocumentStatus | None = None
    archived: bool = False


class RowFilter(Window):
    search: str = ""
    lines: bool = False


def show(document: Document) -> dict[str, Any]:
    shown = {name: getattr(document, name) for name in ("id", "name", "version", "size", "sha256", "tags", "status")}
    shown |= {"archived": document.is_archived, "created_at": document.created_at, "read": document.options}
    shown |= {"error": document.error or None, "run_id": document.run_id or None}
    if (preview := document.preview) and document.status != Document.Status.PROCESSING:
        shown |= preview.report | {"kind": preview.kind, "row_count": preview.row_count, "columns": preview.columns}
    return shown


@router.post("/documents", auth=needs("edit"), response={201: DocumentOut})
def upload_document(
    request: ApiRequest, file: File[UploadedFile], name: Form[str] = "", tags: Form[list[str] | None] = None
) -> Status[dict[str, Any]]:
    """A file with the name of an earlier one becomes its next version."""
    return Status(201, show(uploads.upload(request.auth, file, name, tags or [])))


@router.get("/documents", response=Listing[DocumentOut])
def list_documents(request: ApiRequest, query: Query[DocumentFilter]) -> dict[str, Any]:
    found = find_documents(
        request.auth.org, search=query.search, tag=query.tag, status=query.status or "", archived=query.archived
    )
    return listing(found.filter(name=query.name.replace("\0", "")) if query.name else found, query, show)


@router.get("/documents/{id}", response=DocumentOut)
def read_document(request: ApiRequest, id: str) -> dict[str, Any]:
    return show(get_document(request.auth.org, id))


@router.patch("/documents/{id}", auth=needs("edit"), response=DocumentOut)
def change_document(request: ApiRequest, id: str, body: DocumentChanges) -> dict[str, Any]:
    """`read` adds to earlier corrections and reads the file again."""
    document = get_document(request.auth.org, id)
    if body.read is not None:
        changes.correct(request.auth, document, body.read)
    if body.tags is not None:
        changes.retag(request.auth, document, body.tags)
    if body.archived is not None:
        changes.archive(request.auth, document, body.archived)
    return show(document)


@router.delete("/documents/{id}/corrections", auth=needs("edit"), response=DocumentOut)
def forget_corrections(request: ApiRequest, id: str) -> dict[str, Any]:
    return show(changes.forget_corrections(request.auth, get_document(request.auth.org, id)))


@router.get("/documents/{id}/rows", response=Listing[dict[str, Any]])
def list_rows(request: ApiRequest, id: str, query: Query[RowFilter]) -> dict[str, Any]:
    """For text, items are `{page, text}`. `lines` adds each row's source line as `__line__`."""
    wanted = DocumentQuery.model_construct(offset=query.offset, limit=query.limit, search=query.search)
    return _answer(_ready(request, id), wanted, query.lines)


@router.post("/documents/{id}/query", response=Listing[dict[str, Any]])
def query_rows(request: ApiRequest, id: str, body: DocumentQuery) -> dict[str, Any]:
    """Filters, sorts and totals, as `read_document` does for a model."""
    return _answer(_ready(request, id), body, False)


@router.get("/documents/{id}/skipped", response=Listing[SkippedOut])
def list_skipped_lines(request: ApiRequest, id: str, window: Query[Window]) -> dict[str, Any]:
    return _remarks(get_document(request.auth.org, id), pl.col("column").is_null(), window)


@router.get("/documents/{id}/flagged", response=Listing[FlaggedOut])
def list_flagged_cells(request: ApiRequest, id: str, window: Query[Window]) -> dict[str, Any]:
    return _remarks(get_document(request.auth.org, id), pl.col("column").is_not_null(), window)


@router.get(
    "/documents/{id}/download",
    openapi_extra={"responses": {200: {"content": {"application/octet-stream": {}}}}},
)
def download_document(request: ApiRequest, id: str) -> FileResponse:
    return get_document(request.auth.org, id).download()


def _ready(request: ApiRequest, id: str) -> Reading:
    try:
        return ready_reading(request.auth.org, get_document(request.auth.org, id).pk)
    except ValueError as error:
        raise Conflict(str(error)) from None


def _answer(reading: Reading, query: DocumentQuery, lines: bool) -> dict[str, Any]:
    try:
        answer = read_slice(reading, query, lines=lines)
    except ValueError as error:
        raise ValidationError(str(error)) from None
    return {"items": answer["pages" if reading.kind == "text" else "rows"], "count": answer["count"]}


def _remarks(document: Document, which: pl.Expr, window: Window) -> dict[str, Any]:
    if document.preview is None:
        return {"items": [], "count": 0}
    remarks = document.preview.remarks().filter(which).collect()
    return {"items": remarks.slice(window.offset, window.limit).to_dicts(), "count": len(remarks)}

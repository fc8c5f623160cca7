from datetime import datetime
from typing import Any

from django.http import FileResponse
from ninja import Field, Query, Router, Schema, Status

from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from tables import imports
from tables.definitions import table_of
from tables.writes import Operation

router = Router()


class NewImport(Strict):
    document: str
    operation: Operation | None = Field(None, description="By default upsert, or insert for a table with no key.")
    mapping: dict[str, str] | None = Field(
        None, description="{the table's column: the document's}; by default by name."
    )
    skip_rejected: bool = Field(False, description="Import the other rows when some are rejected.")


class Fault(Schema):
    line: int
    column: str
    problem: str


class ImportOut(Schema):
    id: str
    status: str
    document_name: str
    operation: str
    created: datetime
    inserted: int
    updated: int
    rejected: int
    faults: list[Fault]
    error: str


@router.get("/{name}/imports", response=Listing[ImportOut])
def list_imports(request: ApiRequest, name: str, window: Query[Window]) -> Any:
    return listing(table_of(request.auth, name).imports.all(), window, ImportOut.from_orm)


@router.post("/{name}/imports", response={201: ImportOut}, auth=needs("edit"))
def start_import(request: ApiRequest, name: str, body: NewImport) -> Any:
    table, reading = table_of(request.auth, name), imports.reading_of(request.auth, body.document)
    return Status(201, imports.start(request.auth, table, reading, **body.model_dump(exclude={"document"})))


@router.get("/{name}/imports/{id}", response=ImportOut)
def get_import(request: ApiRequest, name: str, id: str) -> Any:
    return imports.import_of(table_of(request.auth, name), id)


@router.get("/{name}/imports/{id}/rejected")
def download_rejected_rows(request: ApiRequest, name: str, id: str) -> FileResponse:
    return imports.download_report(imports.import_of(table_of(request.auth, name), id))

from typing import Any

from django.core.exceptions import ValidationError
from django.http import FileResponse
from ninja import Field, Query, Router, Schema, Status

from documents.query import Query as RowQuery
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.encoding import exact_json
from studio.core.api.paging import Listing, Window
from studio.core.content.base import Strict
from studio.core.errors import blamed_on
from studio.core.text import storable
from tables import edits, exports
from tables.columns import Column
from tables.definitions import table_of
from tables.models import Row
from tables.queries import find_rows, row_of, run_query
from tables.writes import Operation, write_rows

router = Router()
Cells = dict[str, Any]


class Selection(Schema):
    where: str = Field("{}", description="JSON: {COLUMN: value} or {COLUMN: {COMPARISON: value}}.")
    sort: list[str] = Field([], description="-COLUMN for descending.")

    def query(self) -> RowQuery:
        try:
            where = storable(exact_json(self.where))
        except (ValueError, RecursionError):
            raise ValidationError({"where": 'Give the filter as JSON, such as {"amount": {"gt": 100}}.'}) from None
        return RowQuery(where=where, sort=self.sort)


class RowWindow(Window, Selection):
    numbered: bool = Field(False, description="Give each row as {number, revision, values}, as editing needs.")


class NewRows(Strict):
    rows: list[Cells]
    operation: Operation = "insert"


class Written(Schema):
    inserted: int
    updated: int


class Doomed(Strict):
    keys: list[Cells] | None = None
    where: Cells | None = None


class Deleted(Schema):
    deleted: int


class Slice(Schema):
    count: int
    offset: int
    rows: list[Cells]


class NumberedRow(Schema):
    number: int
    revision: int
    values: Cells


class RowEdit(Strict):
    revision: int = Field(description="The revision that was read. If the row has changed since, the answer is 409.")
    values: Cells = Field(min_length=1)


def _numbered(row: Row, columns: list[Column]) -> dict[str, Any]:
    return {"number": row.number, "revision": row.revision, "values": row.values(columns)}


@router.get("/{name}/rows", response=Listing[Cells])
def list_rows(request: ApiRequest, name: str, window: Query[RowWindow]) -> Any:
    table = table_of(request.auth, name)
    query = window.query().model_copy(update={"offset": window.offset, "limit": window.limit})
    with blamed_on("where" if query.where else "sort"):
        count, rows = find_rows(table, query)
    show, columns = _numbered if window.numbered else Row.values, list(table.fields.values())
    return {"items": [show(row, columns) for row in rows], "count": count}


@router.post("/{name}/rows", response={201: Written}, auth=needs("edit"))
def add_rows(request: ApiRequest, name: str, body: NewRows) -> Any:
    """All or nothing. A key that exists is refused, unless the operation is `update` or `upsert`."""
    with blamed_on("rows"):
        return Status(201, write_rows(request.auth, table_of(request.auth, name), body.rows, body.operation))


@router.post("/{name}/query", response=Slice)
def query_rows(request: ApiRequest, name: str, body: RowQuery) -> Any:
    with blamed_on():
        return run_query(table_of(request.auth, name), body)


@router.post("/{name}/rows/delete", response=Deleted, auth=needs("edit"))
def remove_rows(request: ApiRequest, name: str, body: Doomed) -> Any:
    table = table_of(request.auth, name)
    with blamed_on("where" if body.keys is None else "keys"):
        return {"deleted": edits.delete_rows(table, keys=body.keys, where=body.where, user=request.auth.user)}


@router.get("/{name}/rows/{int:number}", response=NumberedRow)
def get_row(request: ApiRequest, name: str, number: int) -> Any:
    table = table_of(request.auth, name)
    return _numbered(row_of(table, number), list(table.fields.values()))


@router.patch("/{name}/rows/{int:number}", response=NumberedRow, auth=needs("edit"))
def edit_row(request: ApiRequest, name: str, number: int, body: RowEdit) -> Any:
    table = table_of(request.auth, name)
    with blamed_on("values"):
        edits.edit_row(table, row_of(table, number).number, body.values, revision=body.revision, user=request.auth.user)
    return get_row(request, name, number)


@router.delete("/{name}/rows/{int:number}", response={204: None}, auth=needs("edit"))
def remove_row(request: ApiRequest, name: str, number: int, revision: int | None = None) -> Any:
    table = table_of(request.auth, name)
    with blamed_on():
        edits.delete_row(table, row_of(table, number).number, revision=revision, user=request.auth.user)
    return Status(204, None)


@router.get("/{name}/export")
def export_rows(
    request: ApiRequest, name: str, selection: Query[Selection], format: exports.Format = "csv"
) -> FileResponse:
    with blamed_on("where"):
        return exports.download(table_of(request.auth, name), selection.query(), format)

from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from studio.core.api.auth import ApiRequest
from studio.core.api.paging import Window, listing
from tables import history
from tables.definitions import table_of

router = Router()


class ChangeOut(Schema):
    id: int
    at: datetime
    operation: str
    user: str | None = Field(None, alias="user.email")
    run_id: str
    note: str
    inserted: int
    updated: int
    deleted: int


class CellChange(Schema):
    column: str
    old: Any
    new: Any


class RowDifferenceOut(Schema):
    change: ChangeOut
    row: int
    kind: str
    cells: list[CellChange]


class Changes(Schema):
    items: list[ChangeOut]
    count: int


class RowDifferences(Schema):
    items: list[RowDifferenceOut]
    count: int


@router.get("/{name}/changes", response=Changes)
def list_changes(request: ApiRequest, name: str, window: Query[Window]) -> Any:
    return listing(history.changes_of(table_of(request.auth, name)), window)


@router.get("/{name}/changes/{int:id}/rows", response=RowDifferences)
def list_changed_rows(request: ApiRequest, name: str, id: int, window: Query[Window]) -> Any:
    change = get_object_or_404(history.changes_of(table_of(request.auth, name)), pk=id)
    return {"items": history.of_change(change, window.offset, window.limit), "count": change.size}


@router.get("/{name}/rows/{int:number}/history", response=RowDifferences)
def list_row_history(request: ApiRequest, name: str, number: int, window: Query[Window]) -> Any:
    found = history.of_row(table_of(request.auth, name), number)
    return {"items": found[window.offset : window.offset + window.limit], "count": len(found)}

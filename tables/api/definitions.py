from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from ninja import Query, Router, Schema, Status
from pydantic import Field

from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from tables import alterations, imports
from tables.columns import Column, ColumnSpec, Definition
from tables.definitions import create_table, delete_table, table_of
from tables.models import Table

router = Router()


class TableOut(Schema):
    name: str
    description: str
    columns: list[Column]
    key: list[str]
    row_count: int
    updated: datetime


class TableCreated(TableOut):
    import_id: str | None = None


class TableAltered(TableOut):
    effects: list[str]
    losses: list[str]


class NewTable(Strict):
    name: str
    description: str = ""
    columns: list[ColumnSpec] | None = Field(None, description="Without them, the document's columns.")
    key: list[str] | str | None = None
    document: str | None = Field(None, description="A document whose rows to import.")


class TableChange(Strict):
    name: str | None = None
    description: str | None = None
    columns: list[ColumnSpec] | None = Field(None, description="All of them: one that is left out is removed.")
    key: list[str] | None = None
    preview: bool = Field(False, description="Only tell the effects and losses.")
    confirm: bool = Field(False, description="Accept the losses.")


@router.get("", response=Listing[TableOut])
def list_tables(request: ApiRequest, window: Query[Window]) -> Any:
    return listing(request.auth.org.tables.all(), window, TableOut.from_orm)


@router.post("", response={201: TableCreated}, auth=needs("edit"))
def add_table(request: ApiRequest, body: NewTable) -> Any:
    fields = body.model_dump(exclude={"document"}, exclude_none=True)
    if not body.document:
        return Status(201, create_table(request.auth, Definition.model_validate(fields)))
    reading = imports.reading_of(request.auth, body.document)
    definition = Definition.model_validate({"columns": imports.columns_of(reading)} | fields)
    with transaction.atomic():
        table = create_table(request.auth, definition)
        started = imports.start(request.auth, table, reading, operation="insert")
    return Status(201, {**dict(TableOut.from_orm(table)), "import_id": started.pk})


@router.get("/{name}", response=TableOut)
def get_table(request: ApiRequest, name: str) -> Table:
    return table_of(request.auth, name)


@router.patch("/{name}", response=TableAltered, auth=needs("edit"))
def alter_table(request: ApiRequest, name: str, body: TableChange) -> Any:
    table = table_of(request.auth, name)
    renamed = {column.id: column.name for column in body.columns or []}
    key = [renamed.get(column.id, column.name) for column in table.key_fields]
    current = {"name": table.name, "description": table.description, "columns": table.columns, "key": key}
    changes = body.model_dump(exclude={"preview", "confirm"}, exclude_none=True)
    alteration = alterations.plan(table, Definition.model_validate(current | changes))
    if alteration.losses and not (body.confirm or body.preview):
        raise ValidationError({"confirm": f"{' '.join(alteration.losses)} Send confirm: true to accept that."})
    table = alteration.after if body.preview else alterations.apply(request.auth, alteration)
    return {**dict(TableOut.from_orm(table)), "effects": alteration.effects, "losses": alteration.losses}


@router.delete("/{name}", response={204: None}, auth=needs("edit"))
def remove_table(request: ApiRequest, name: str) -> Any:
    delete_table(request.auth, table_of(request.auth, name))
    return Status(204, None)

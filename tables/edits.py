"""Changing and deleting particular rows."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl
from django.db.models import QuerySet

from documents.query import Query
from studio.core.errors import Conflict
from studio.core.orgs.models import User
from tables import planning, storage
from tables.encoding import stored_key, stored_keys, to_stored
from tables.intake import check, from_rows, to_plain
from tables.models import Row, Table
from tables.queries import selected
from tables.writes import finish, scales_of, widen


def edit_row(table: Table, number: int, values: dict[str, Any], *, revision: int | None, user: User) -> None:
    """Changes some of a row's cells, its key included. Raises Conflict unless it is still at `revision`."""
    with storage.locked(table) as table:
        row = _as_seen(table, number, revision)
        intake = from_rows(table, [row.values(table.key_fields) | values])
        check(intake, table)
        intake.raise_faults()
        intake.cells = intake.cells.with_columns(
            key=stored_keys(table.pk, table.key_fields),
            number=pl.lit(number, pl.Int64),
            revision=pl.lit(row.revision, pl.Int64),
            old=pl.lit(json.dumps(row.data)),
        )
        rows = planning.revisions(table, intake)
        if rows.is_empty():
            return
        if rows["key"].item() != row.key and storage.live(table, [rows["key"].item()]).exists():
            intake.fault(pl.lit(True), table.key[0], "another row has this key.")
            intake.raise_faults()
        change = storage.begin(table, "edit")
        planning.store(table, change, rows)
        widen(table, scales_of(table, intake))
        finish(table, change, user)


def delete_row(table: Table, number: int, *, revision: int | None, user: User) -> None:
    with storage.locked(table) as table:
        _as_seen(table, number, revision)
        _delete(table, [storage.live(table).filter(number=number)], user, "")


def delete_rows(
    table: Table,
    *,
    keys: Sequence[dict[str, Any]] | None = None,
    where: dict[str, Any] | None = None,
    user: User | None = None,
    run_id: str = "",
) -> int:
    """Deletes the rows with these keys (`{column: value}` each), or those that pass `where`; `{}` passes all."""
    if (keys is None) == (where is None):
        raise ValueError("Say which rows to delete with either keys or a filter.")
    with storage.locked(table) as table:
        if keys is None:
            return _delete(table, [selected(table, Query(where=where or {}))], user, run_id)
        wanted = _stored_keys(table, keys)
        return _delete(table, [storage.live(table, part) for part in storage.batches(wanted)], user, run_id)


def _stored_keys(table: Table, keys: Sequence[dict[str, Any]]) -> list[str]:
    if not table.key:
        raise ValueError(f"“{table.name}” has no key, so its rows can be deleted only by a filter.")
    fields, stored = table.key_fields, set()
    for line, key in enumerate(keys, 1):
        plain = [to_plain(key.get(column.name), column) for column in fields]
        if None in plain:
            raise ValueError(f"Key {line} needs a value for each of: {', '.join(table.key)}.")
        stored.add(stored_key(table.pk, [to_stored(str(cell), c) for cell, c in zip(plain, fields, strict=True)]))
    return sorted(stored)


def _as_seen(table: Table, number: int, revision: int | None) -> Row:
    row = storage.live(table).filter(number=number).select_related("change__user").first()
    if row is None:
        raise Conflict("This row has been deleted.")
    if revision is not None and row.revision != revision:
        raise Conflict(f"This row was changed by {row.change.author} after you opened it.")
    return row


def _delete(table: Table, selections: list[QuerySet[Row]], user: User | None, run_id: str) -> int:
    found = [row for rows in selections for row in rows.order_by().values_list("number", "revision", "key")]
    if not found:
        return 0
    rows = pl.DataFrame(found, {"number": pl.Int64, "revision": pl.Int64, "key": pl.String}, orient="row")
    numbers = rows["number"].to_list()
    change = storage.begin(table, "delete", deleted=len(numbers), blocks=storage.blocks_of(numbers, -1))
    storage.append(change, rows.with_columns(pl.col("revision") + 1, data=pl.lit(None, pl.String)))
    storage.publish(table, change, user, run_id)
    storage.retire(table, numbers)
    return len(numbers)

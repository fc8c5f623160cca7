"""Setting incoming rows against the rows that a table has: which are new, and which replace one."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from django.db.models import TextField
from django.db.models.functions import Cast

from tables.encoding import stored_cells, stored_keys
from tables.intake import Intake, key_text
from tables.models import HIDDEN, Change, PastRow, Row, Table
from tables.storage import added, append, batches, blocks_between, blocks_of, live, with_keys

EXISTING = pl.Schema({"key": pl.String, "number": pl.Int64, "revision": pl.Int64, "old": pl.String})


def existing_rows(table: Table, keys: Sequence[str]) -> pl.DataFrame:
    found = [
        row
        for part in batches(keys)
        for row in live(table, part).values_list("key", "number", "revision", Cast("data", TextField()))
    ]
    return pl.DataFrame(found, EXISTING, orient="row")


def paired(table: Table, intake: Intake, operation: str) -> Intake:
    """The rows beside the key, number and revision of those they would replace, with the faults that this shows."""
    pairs = intake.slice(0, intake.cells.height)
    pairs.cells = pairs.cells.with_columns(key=stored_keys(table.pk, table.key_fields))
    if table.key and table.row_count:
        existing = existing_rows(table, pairs.cells["key"].to_list())
        pairs.cells = pairs.cells.join(existing, on="key", how="left", maintain_order="left")
    else:
        pairs.cells = pairs.cells.with_columns(pl.lit(None, EXISTING[name]).alias(name) for name in list(EXISTING)[1:])
    new = pl.col("number").is_null()
    if operation == "update":
        pairs.fault(new, table.key[0], pl.format("no row has the key “{}”.", key_text(table)))
        return pairs
    if operation == "insert" and table.key:
        problem = pl.format("a row with the key “{}” exists already. Update or upsert changes it.", key_text(table))
        pairs.fault(~new, table.key[0], problem)
    for column in table.fields.values():
        if column.required and column.name not in table.key:
            pairs.fault(new & ~pairs.mentions(column), column.name, "it needs a value.")
    return pairs


def revisions(table: Table, pairs: Intake) -> pl.DataFrame:
    """What to store for paired rows. A new row has no number yet, and a row that would not change is left out."""
    columns = list(table.fields.values())
    cells = {column.id: stored_cells(column) for column in columns if column.id in pairs.cells.columns}
    rows = pairs.cells.lazy()
    if pairs.cells["number"].null_count() < pairs.cells.height:
        rows = rows.with_columns(pl.col("old").str.json_decode(pl.Struct({c.id: pl.String for c in columns})))
        old = {column.id: pl.col("old").struct.field(column.id) for column in columns}
        cells = {
            c.id: pl.when(pairs.mentions(c)).then(cells[c.id]).otherwise(old[c.id]) if c.id in cells else old[c.id]
            for c in columns
        }
        changed = pl.any_horizontal(cells[name].ne_missing(old[name]) for name in old)
        rows = rows.filter(pl.col("number").is_null() | changed)
    data = pl.struct(cell.alias(name) for name, cell in cells.items()).struct.json_encode()
    return rows.select("number", "key", pl.col("revision").fill_null(0) + 1, data=data).collect()


def store(table: Table, change: Change, rows: pl.DataFrame) -> None:
    """Numbers the new rows, adds all to the change and counts them. The table is locked; neither is saved."""
    first, inserted = table.last_number + 1, rows["number"].null_count()
    numbers = pl.col("number").is_null().cum_sum().cast(pl.Int64) + table.last_number
    append(change, rows.with_columns(pl.col("number").fill_null(numbers)))
    table.last_number += inserted
    change.blocks = added(change.blocks, blocks_between(first, table.last_number + 1))
    change.inserted += inserted
    change.updated += rows.height - inserted


def keys_changed_since(table: Table, version: int) -> list[str]:
    if not table.key or table.version == version:
        return []
    later = table.changes.filter(version__gt=version).exclude(state__in=HIDDEN)
    ids, edits = list(later.values_list("pk", flat=True)), later.filter(operation="edit")
    keys = set()
    for model in (Row, PastRow):
        for part in batches(ids):
            keys |= set(model.objects.filter(change__in=part).values_list("key", flat=True))
        # An edit may have given a row another key, and so freed the one that it had.
        edited: Any = model.objects.filter(change__in=edits).values("number")
        keys |= set(PastRow.objects.filter(table=table, number__in=edited).values_list("key", flat=True))
    return [key for key in keys if key]


def unstage(change: Change, keys: Sequence[str]) -> None:
    """Takes back what the change staged under these keys."""
    for part in batches(keys):
        staged = list(with_keys(part).values_list("pk", "change", "number", "revision"))
        ours = [(pk, number, revision) for pk, owner, number, revision in staged if owner == change.pk]
        new = [number for _, number, revision in ours if revision == 1]
        change.blocks = added(change.blocks, blocks_of(new, -1))
        change.inserted -= len(new)
        change.updated -= len(ours) - len(new)
        Row.objects.filter(pk__in=[pk for pk, _, _ in ours]).delete()

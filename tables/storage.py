"""The shared row table: which revisions are visible, and how they are added and retired."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from django.db import connection, transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from studio.core.jobs.lease import one_writer
from studio.core.orgs.models import User
from tables.models import Change, Row, Table

BLOCK = 1024
# Keeps a statement within the 32,766 parameters of any SQLite.
BATCH = 5000
BULK_PRAGMAS = {"cache_size": -131_072, "wal_autocheckpoint": 30_000}
FIELDS = 'table_id, change_id, number, revision, "key", data'

_HIDDEN = "SELECT id FROM tables_change WHERE table_id = %s AND state IN ('staging', 'discarded')"
_REPLACED = f"""EXISTS (
    SELECT 1 FROM tables_row newer WHERE newer.table_id = tables_row.table_id AND newer.number = tables_row.number
    AND newer.revision > tables_row.revision AND newer.change_id NOT IN ({_HIDDEN}))"""
_SETTLING = "EXISTS (SELECT 1 FROM tables_change WHERE table_id = %s AND state = 'settling')"
# One statement decides, so a reader sees all of a change or none of it.
_VISIBLE = f"tables_row.change_id NOT IN ({_HIDDEN}) AND CASE WHEN {_SETTLING} THEN NOT {_REPLACED} ELSE TRUE END"


def live(table: Table, keys: Sequence[str] | None = None) -> QuerySet[Row]:
    """The table's rows as readers see them; only those of these stored keys, if any are given."""
    rows = Row.objects.filter(table=table) if keys is None else with_keys(keys)
    return rows.filter(RawSQL(_VISIBLE, [table.pk] * 3, BooleanField()))


def with_keys(keys: Sequence[str]) -> QuerySet[Row]:
    """The keys travel as one parameter. A long list is slow to build, and tempts PostgreSQL into a full scan."""
    each = "json_array_elements_text(%s::json)" if connection.vendor == "postgresql" else "json_each(%s)"
    among = RawSQL(f'tables_row."key" IN (SELECT value FROM {each})', [json.dumps(keys)], BooleanField())
    return Row.objects.filter(among, key__isnull=False)


@contextlib.contextmanager
def bulk_settings() -> Iterator[None]:
    """With SQLite's small cache and log, a large write would copy the same index pages over and over."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        usual = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in BULK_PRAGMAS}
        try:
            for name, value in BULK_PRAGMAS.items():
                cursor.execute(f"PRAGMA {name} = {value:d}")
            yield
        finally:
            for name, value in usual.items():
                cursor.execute(f"PRAGMA {name} = {value:d}")


@contextlib.contextmanager
def locked(table: Table) -> Iterator[Table]:
    """A transaction as the table's only writer, with the table as it is now."""
    with one_writer(), transaction.atomic():
        current = Table.objects.select_for_update(no_key=True).filter(pk=table.pk).order_by().first()
        if current is None:
            raise ValueError(f"The table “{table.name}” has been deleted.")
        yield current


def batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def append(change: Change, rows: pl.DataFrame) -> None:
    """Adds revisions from a frame of number, revision, key and data (as JSON text)."""
    rows = rows.select("number", "revision", "key", "data")
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            whole = rows.select(pl.lit(change.table_id).alias("table"), pl.lit(change.pk).alias("change"), pl.all())
            with cursor.copy(f"COPY tables_row ({FIELDS}) FROM STDIN (FORMAT csv)") as copy:
                copy.write(whole.write_csv(include_header=False))
            return
        # Not executemany, which would have to win the GIL back after every row while holding the write lock.
        for part in rows.iter_slices(BATCH):
            values: list[Any] = [None] * (4 * part.height)
            for index, series in enumerate(part):
                values[index::4] = series.to_list()
            marks = ",".join([f"({change.table_id:d},{change.pk:d},?,?,?,?)"] * part.height)
            with connection.wrap_database_errors:
                connection.connection.execute(f"INSERT INTO tables_row ({FIELDS}) VALUES {marks}", values)


def retire(table: Table, numbers: Sequence[int]) -> None:
    """Moves the replaced revisions of these rows to the history."""
    with connection.cursor() as cursor:
        for part in batches(numbers):
            source = f"FROM tables_row WHERE table_id = %s AND number IN ({', '.join(['%s'] * len(part))})"
            source += f" AND change_id NOT IN ({_HIDDEN}) AND ({_REPLACED} OR data IS NULL)"
            values = [table.pk, *part, table.pk, table.pk]
            cursor.execute(f"INSERT INTO tables_pastrow ({FIELDS}) SELECT {FIELDS} {source}", values)
            cursor.execute(f"DELETE FROM tables_row WHERE id IN (SELECT id {source})", values)


def blocks_of(numbers: Iterable[int], sign: int = 1) -> dict[str, int]:
    return {str(block): sign * count for block, count in Counter(number // BLOCK for number in numbers).items()}


def blocks_between(first: int, end: int) -> dict[str, int]:
    blocks = range(first // BLOCK, end // BLOCK + 1)
    return {str(block): min(end, (block + 1) * BLOCK) - max(first, block * BLOCK) for block in blocks}


def added(blocks: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    total = Counter(blocks)
    total.update(more)
    return {block: count for block, count in total.items() if count}


def span(table: Table, offset: int, limit: int) -> tuple[int, int, int]:
    """The row numbers between which a page lies, and how many rows to skip from the first."""
    start, skip, seen = None, 0, 0
    for block in sorted(map(int, table.blocks)):
        count = table.blocks[str(block)]
        if start is None and seen + count > offset:
            start, skip = block * BLOCK, offset - seen
        seen += count
        if start is not None and seen >= offset + limit:
            return start, (block + 1) * BLOCK - 1, skip
    return table.last_number + 1 if start is None else start, table.last_number, skip


def begin(table: Table, operation: str, **fields: Any) -> Change:
    change: Change = table.changes.create(operation=operation, version=table.version, **fields)
    return change


def still_staging(change: Change) -> Change | None:
    """The change as it is now, locked so that it cannot be discarded meanwhile."""
    staging: QuerySet[Change] = Change.objects.filter(pk=change.pk, state=Change.State.STAGING)
    return staging.select_for_update().first()


def publish(table: Table, change: Change, user: User | None, run_id: str = "", *, settled: bool = True) -> None:
    """Makes the change visible. The table is locked, and is saved with whatever was set on it."""
    table.version += 1
    table.blocks = added(table.blocks, change.blocks)
    table.updated = timezone.now()
    table.save()
    Change.objects.filter(pk=change.pk).update(
        state=Change.State.DONE if settled else Change.State.SETTLING,
        version=table.version,
        at=table.updated,
        user=user,
        run_id=run_id,
        note=change.note,
        columns=[{name: column[name] for name in ("id", "name", "type", "scale")} for column in table.columns],
        blocks={},
        due_at=None,
        inserted=change.inserted,
        updated=change.updated,
        deleted=change.deleted,
    )

"""Writing rows: `prepare` checks them, `stage` stores a large write out of sight, and `commit` shows it all at once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl
from django.utils import timezone

from documents.models import Reading
from studio.core.ids import new_id
from studio.core.jobs.dispatch import wake
from studio.core.orgs.models import Member, User
from tables import planning, storage
from tables.columns import LINE, MAX_PLACES
from tables.encoding import shown, stored_keys, to_stored
from tables.intake import Intake, check, from_rows, places
from tables.models import HIDDEN, Change, Row, Table
from tables.sources import from_reading
from tables.upkeep import discard, expiry

Operation = Literal["insert", "update", "upsert"]
SMALL = 2000
CHUNK_CELLS = 500_000


def prepare(table: Table, rows: Sequence[dict[str, Any]] | Reading, operation: Operation) -> "Write":
    """Changes nothing. Raises ValueError with the first few faults, by row and column."""
    table = Table.objects.get(pk=table.pk)
    intake = from_reading(table, rows) if isinstance(rows, Reading) else from_rows(table, rows)
    find_faults(table, intake, operation)
    intake.raise_faults()
    return Write(table, intake, operation)


def write_rows(member: Member, table: Table, rows: Sequence[dict[str, Any]], operation: Operation) -> dict[str, int]:
    """All three steps, for a person who waits for the answer."""
    write = prepare(table, rows, operation)
    write.stage(new_id("write"))
    try:
        return write.commit(user=member.user)
    finally:
        write.discard()


def check_operation(table: Table, operation: Operation) -> None:
    if operation != "insert" and not table.key:
        raise ValueError(f"“{table.name}” has no key, so rows can only be inserted. Give it a key to {operation}.")


def find_faults(table: Table, intake: Intake, operation: Operation) -> None:
    check_operation(table, operation)
    check(intake, table)
    whole = intake.given is None and all(c.id in intake.cells.columns for c in table.fields.values() if c.required)
    if whole and (operation == "upsert" or (operation == "insert" and not (table.key and table.row_count))):
        return
    sound = intake.without_faults() if intake.faults else intake
    for start in range(0, sound.cells.height, CHUNK_CELLS):
        intake.faults += planning.paired(table, sound.slice(start, CHUNK_CELLS), operation).faults


@dataclass
class Write:
    table: Table
    intake: Intake
    operation: Operation
    note: str = ""
    token: str | None = None

    def __post_init__(self) -> None:
        self.scales = scales_of(self.table, self.intake)

    @property
    def count(self) -> int:
        return self.intake.cells.height

    def preview(self, n: int) -> list[dict[str, Any]]:
        """The first rows, each with the columns that it mentions."""
        columns = [column for column in self.table.fields.values() if column.id in self.intake.cells.columns]
        for column in columns:
            column.scale = max(column.scale, self.scales.get(column.id, 0))
        return [
            {
                column.name: shown(row[column.id] and to_stored(row[column.id], column), column)
                for column in columns
                if self.intake.given is None or column.id in self.intake.given[row[LINE]]
            }
            for row in self.intake.cells.head(n).iter_rows(named=True)
        ]

    def first_keys(self) -> list[Any]:
        return (
            self.intake.cells.head(SMALL)
            .select(stored_keys(self.table.pk, self.table.key_fields))
            .to_series()
            .to_list()
        )

    def stage(self, token: str) -> None:
        """Call it outside any transaction. Repeating it carries on where it stopped; faults are left to `commit`."""
        if self.count <= SMALL:
            return
        content = self.intake.cells.hash_rows().sum()
        identity = f"{token} {self.table.pk} {self.table.layout} {self.operation} {self.count} {content}"
        self.token = hashlib.sha256(identity.encode()).hexdigest()
        try:
            with storage.locked(self.table) as table:
                change = Change.objects.filter(token=self.token).first() or storage.begin(
                    table, self.operation, token=self.token, due_at=expiry()
                )
            # Plans may go stale, because `commit` makes them again for every key written since the change began.
            with storage.bulk_settings():
                while change.state == Change.State.STAGING and change.staged < self.count:
                    change = self._stage_chunk(table, change)
        except ValueError:
            return

    def _stage_chunk(self, seen: Table, change: Change) -> Change:
        start, size = change.staged, max(CHUNK_CELLS // self.intake.cells.width, 1)
        rows = self._revisions(seen, self.intake.slice(start, size))
        with storage.locked(self.table) as table:
            held = storage.still_staging(change)
            if held is None:
                raise ValueError("The change has been committed or discarded.")
            if held.staged == start:
                planning.store(table, held, rows)
                held.staged, held.at = min(start + size, self.count), timezone.now()
                held.save(update_fields=["staged", "at", "blocks", "inserted", "updated"])
                table.save(update_fields=["last_number"])
        return held

    def _revisions(self, table: Table, intake: Intake) -> pl.DataFrame:
        pairs = planning.paired(table, intake, self.operation)
        pairs.raise_faults()
        return planning.revisions(table, pairs)

    def commit(self, *, user: User | None = None, run_id: str = "") -> dict[str, int]:
        """Raises ValueError having changed nothing. A matched row counts as updated even if it was right already."""
        if not self.count:
            return {"inserted": 0, "updated": 0}
        with storage.locked(self.table) as table:
            change = Change.objects.select_for_update().filter(token=self.token).first() if self.token else None
            if change is None or change.state in HIDDEN:
                if table.layout != self.table.layout:
                    raise ValueError(f"The columns of “{table.name}” changed while these rows were waiting.")
                change = self._publish(table, change or storage.begin(table, self.operation), user, run_id)
        return {"inserted": change.inserted, "updated": self.count - change.inserted}

    def _publish(self, table: Table, change: Change, user: User | None, run_id: str) -> Change:
        parts = [self.intake.slice(change.staged, self.count)]
        if change.staged and (keys := planning.keys_changed_since(table, change.version)):
            key = stored_keys(table.pk, table.key_fields)
            contested = self.intake.slice(0, change.staged).where(key.is_in(pl.Series(keys).implode()))
            planning.unstage(change, contested.cells.select(key).to_series().to_list())
            parts.insert(0, contested)
        for part in parts:
            if part.cells.height:
                planning.store(table, change, self._revisions(table, part))
        widen(table, self.scales)
        change.note = self.note
        finish(table, change, user, run_id)
        return change

    def discard(self) -> None:
        """Frees what was staged now, rather than once it counts as abandoned."""
        if self.token:
            discard(Change.objects.filter(token=self.token, state=Change.State.STAGING))


def finish(table: Table, change: Change, user: User | None, run_id: str = "") -> None:
    """Publishes the change and retires the revisions that it replaced: now if they are few, and otherwise later."""
    few = change.updated <= SMALL
    storage.publish(table, change, user, run_id, settled=few)
    if not few:
        wake(Change, change.pk)
    elif change.updated:
        storage.retire(table, list(Row.objects.filter(change=change, revision__gt=1).values_list("number", flat=True)))


def scales_of(table: Table, intake: Intake) -> dict[str, int]:
    """The most places written in each decimal column whose scale follows its values."""
    free = [column for column in table.fields.values() if column.type == "decimal" and column.max_scale is None]
    widest = intake.cells.select(places(c).max().alias(c.id) for c in free if c.id in intake.cells.columns)
    return {series.name: min(series.item() or 0, MAX_PLACES) for series in widest}


def widen(table: Table, scales: dict[str, int]) -> None:
    table.columns = [c | {"scale": max(c["scale"], scales.get(c["id"], 0))} for c in table.columns]

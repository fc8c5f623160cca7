"""Changing a table's columns or key. What the rows cannot meet is refused; what would be lost must be confirmed."""

import copy
import hashlib
from dataclasses import dataclass, field

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, TextField
from django.db.models.functions import Cast

from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit
from tables import storage
from tables.columns import LINE, Column, Definition
from tables.definitions import new_column, refuse_if_a_case_names, save_named
from tables.encoding import stored_cells, stored_keys, typed_cells
from tables.expressions import Cell
from tables.frames import stored_frames
from tables.intake import Intake, check, from_frame, plain_series
from tables.models import Change, Table
from tables.upkeep import discard, expiry
from tables.writes import finish, scales_of, widen

CHUNK = 20_000
OVERTAKEN = "The table changed in the meantime, so nothing was saved. Look at it and try again."


@dataclass
class Alteration:
    before: Table
    after: Table
    effects: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    # Columns that change type, as they were and as they will be under a new id.
    converted: list[tuple[Column, Column]] = field(default_factory=list)
    # The rows as they will be, where the change depends on them.
    intake: Intake | None = None

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.losses).encode()).hexdigest()

    @property
    def rekeys(self) -> bool:
        return [column.id for column in self.before.key_fields] != [column.id for column in self.after.key_fields]


def plan(table: Table, definition: Definition) -> Alteration:
    """Changes nothing. Raises ValidationError where the rows do not fit."""
    after = copy.copy(table)
    after.name, after.description, after.key, after.columns = (
        definition.name,
        definition.description,
        definition.key,
        [],
    )
    alteration = Alteration(table, after)
    unclaimed = {column.id: column for column in table.fields.values()}
    claimed = [unclaimed.pop(spec.id or "", None) for spec in definition.columns]
    named = {column.name: column.id for column in unclaimed.values()}
    for spec, old in zip(definition.columns, claimed, strict=True):
        old = old or unclaimed.pop(named.get(spec.name, ""), None)
        if old and (old.type == spec.type or {old.type, spec.type} == {"text", "choice"}):
            scale = old.scale if spec.max_scale is None else spec.scale
            after.columns.append(spec.model_dump() | {"id": old.id, "scale": scale})
        else:
            after.columns.append(new_column(after, spec))
        _note_column(alteration, old, Column.model_construct(**after.columns[-1]))
    _note_removals(alteration, list(unclaimed.values()))
    if after.name != table.name:
        refuse_if_a_case_names(table)
        alteration.effects.append(f"The table is renamed from “{table.name}” to “{after.name}”.")
    if alteration.rekeys:
        alteration.effects.append(f"The key becomes {', '.join(after.key)}." if after.key else "The key is removed.")
    if table.row_count:
        try:
            _try_the_rows(alteration)
        except ValueError as error:
            raise ValidationError({"columns": f"The table's rows do not fit this change. {error}"}) from None
    return alteration


def _note_column(alteration: Alteration, old: Column | None, new: Column) -> None:
    say = alteration.effects.append
    if old is None:
        say(f"“{new.name}” is added.")
        return
    if old.name != new.name:
        say(f"“{old.name}” is renamed to “{new.name}”.")
    if old.type != new.type:
        say(f"“{new.name}” changes from {old.type} to {new.type}.")
    elif _rules(old) != _rules(new):
        say(f"The rules for “{new.name}” change.")
    if old.id != new.id:
        alteration.converted.append((old, new))


def _rules(column: Column | None) -> tuple[object, ...]:
    return (column.required, column.choices, column.max_scale) if column else (False, [], None)


def _note_removals(alteration: Alteration, removed: list[Column]) -> None:
    filled = storage.live(alteration.before).aggregate(**{c.id: Count(Cell(c)) for c in removed}) if removed else {}
    for column in removed:
        alteration.effects.append(f"“{column.name}” is removed.")
        if count := filled[column.id]:
            alteration.losses.append(f"Removing “{column.name}” loses {_values(count)}.")


def _values(count: int) -> str:
    return "1 value" if count == 1 else f"{count:,} values"


def _try_the_rows(alteration: Alteration) -> None:
    before, after = alteration.before, alteration.after
    origins = {column.id: column for column in before.fields.values()} | {n.id: o for o, n in alteration.converted}
    affected = [
        column
        for column in after.fields.values()
        if _rules(column) != _rules(old := origins.get(column.id)) or (old and old.id != column.id)
    ]
    if not affected and not alteration.rekeys:
        return
    needed = [*affected, *(column for column in after.key_fields if column not in affected)]
    # A new column reads as empty, since no row has its id.
    sources = [(origins.get(column.id, column), column) for column in needed]
    read = [old for old, _ in sources] or list(before.fields.values())[:1]
    stored = pl.concat(stored_frames(storage.live(before).order_by("number"), read))
    typed = stored.select(LINE, *(typed_cells(old).alias(old.id) for old in read))
    intake = from_frame(typed, [(old.id, new) for old, new in sources], "Row")
    check(intake, after)
    intake.raise_faults()
    widen(after, scales_of(after, intake))
    alteration.intake = intake
    for old, new in alteration.converted:
        pairs = pl.DataFrame({"was": plain_series(typed[old.id]), "now": intake.cells[new.id]})
        was, now = (pl.col(name).str.strip_suffix("T00:00:00") for name in pairs.columns)
        reworded = pairs.filter(was.ne_missing(now))
        if reworded.height and not (old.numeric and new.numeric):
            first, second = reworded.row(0)
            example = f"“{first[:60]}” becomes {f'“{second}”' if second else 'empty'}"
            alteration.losses.append(f"In “{new.name}”, {_values(reworded.height)} will read differently: {example}.")


def apply(member: Member, alteration: Alteration) -> Table:
    """Raises Conflict if the table is no longer as the plan found it."""
    before, after = alteration.before, alteration.after
    with storage.locked(before) as table:
        change = storage.begin(table, "columns", due_at=expiry())
    try:
        if alteration.intake and (alteration.converted or alteration.rekeys):
            _stage_rewrite(alteration, alteration.intake, change)
        with storage.locked(before) as table:
            _check_unchanged(alteration, table, change)
            scales = {column["id"]: column["scale"] for column in table.columns if column["max_scale"] is None}
            for name in ("name", "description", "columns", "key", "last_column"):
                setattr(table, name, getattr(after, name))
            widen(table, {c["id"]: scales.get(c["id"], 0) for c in table.columns if c["max_scale"] is None})
            table.layout += 1
            save_named(table)
            change.note = " ".join([*alteration.effects, *alteration.losses]) or "The description or order changed."
            finish(table, change, member.user)
            audit(member, "table.changed", table, effects=alteration.effects, losses=alteration.losses)
    except Exception:
        with transaction.atomic():
            discard(Change.objects.filter(pk=change.pk, state=Change.State.STAGING))
        raise
    return table


def _check_unchanged(alteration: Alteration, table: Table, change: Change) -> None:
    rows_changed = table.version != alteration.before.version
    # A plan made for an empty table has tried no rows.
    rows_matter = alteration.intake or alteration.losses or not alteration.before.row_count
    if table.layout != alteration.before.layout or (rows_changed and rows_matter) or not storage.still_staging(change):
        raise Conflict(OVERTAKEN)


def _stage_rewrite(alteration: Alteration, intake: Intake, change: Change) -> None:
    """A row keeps its old cells beside the converted ones, so a reader with the old columns still finds them."""
    cells = [stored_cells(new).alias(new.id) for _, new in alteration.converted]
    data = pl.col("old")
    if cells:
        data = data.str.strip_suffix("}") + "," + pl.struct(cells).struct.json_encode().str.strip_prefix("{")
    key = stored_keys(alteration.after.pk, alteration.after.key_fields)
    for part in intake.cells.iter_slices(CHUNK):
        current = storage.live(alteration.before).filter(number__range=(part[LINE][0], part[LINE][-1]))
        found = list(current.values_list("number", "revision", Cast("data", TextField())))
        old = pl.DataFrame(found, {"number": pl.Int64, "revision": pl.Int64, "old": pl.String}, orient="row")
        rows = old.join(part, left_on="number", right_on=LINE)
        with storage.locked(alteration.before) as table:
            _check_unchanged(alteration, table, change)
            storage.append(change, rows.with_columns(pl.col("revision") + 1, key=key, data=data))
        change.updated += rows.height

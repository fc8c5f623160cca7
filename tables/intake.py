"""Rows on their way into a table: typed, checked against its columns, and with every fault noted."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from documents.readers.cells import EXPECTED, jsonable, parse_cell
from documents.readers.columns import type_column
from documents.readers.options import ColumnOptions
from studio.core.text import UNSTORABLE
from tables.columns import LINE, MAX_DIGITS, MAX_PLACES, Column
from tables.encoding import KEY_SEPARATOR, stored_keys
from tables.models import Table

# A spreadsheet's cell holds no more, and PostgreSQL indexes no key of 2,700 bytes.
MAX_TEXT = 32_767
MAX_KEY_BYTES = 2000
FAULTS = pl.Schema({LINE: pl.Int64, "column": pl.String, "problem": pl.String})
FAULTS_TOLD = 5
PLAIN_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class Rejected(ValueError):
    """Its message tells the first few faults, and `faults` has them all."""

    def __init__(self, faults: pl.DataFrame, unit: str) -> None:
        self.faults = faults.sort(LINE, maintain_order=True)
        told = [
            f"{unit} {line}, column “{column}”: {problem}"
            for line, column, problem in self.faults.head(FAULTS_TOLD).iter_rows()
        ]
        more = [f"There are {faults.height - FAULTS_TOLD:,} more faults."] if faults.height > FAULTS_TOLD else []
        super().__init__(" ".join([*told, *more]))


@dataclass
class Intake:
    """`cells` has a unique `__line__` and plain values under column ids; a cell that could not be typed is null."""

    cells: pl.DataFrame
    unit: str
    faults: list[pl.DataFrame] = field(default_factory=list)
    # The column ids that each line mentions, where they differ: an update leaves the others as they are.
    given: Mapping[int, frozenset[str]] | None = None

    def fault(self, where: pl.Expr, column: str, problem: pl.Expr | str) -> None:
        problem = pl.lit(problem) if isinstance(problem, str) else problem
        found = self.cells.lazy().filter(where).select(LINE, column=pl.lit(column), problem=problem).collect()
        if found.height:
            self.faults.append(found)

    def all_faults(self) -> pl.DataFrame:
        """The first fault of each cell."""
        every = pl.concat([pl.DataFrame(schema=FAULTS), *self.faults])
        return every.unique([LINE, "column"], keep="first", maintain_order=True)

    def raise_faults(self) -> None:
        if self.faults:
            raise Rejected(self.all_faults(), self.unit)

    def where(self, keep: pl.Expr) -> "Intake":
        return dataclasses.replace(self, cells=self.cells.filter(keep), faults=[])

    def without_faults(self) -> "Intake":
        return self.where(~pl.col(LINE).is_in(self.all_faults()[LINE].implode()))

    def slice(self, offset: int, length: int) -> "Intake":
        return dataclasses.replace(self, cells=self.cells.slice(offset, length), faults=[])

    def mentions(self, column: Column) -> pl.Expr:
        if self.given is None:
            return pl.lit(column.id in self.cells.columns)
        return pl.col(LINE).is_in([line for line, ids in self.given.items() if column.id in ids])


def to_plain(value: Any, column: Column) -> str | None:
    """Raises ValueError when the value is not of the column's type."""
    if column.type == "decimal" and PLAIN_DECIMAL.fullmatch(text := str(jsonable(value)).strip()):
        # However long it is: `check` refuses what does not fit, and says why.
        return text
    typed = parse_cell(value, column.type)
    if isinstance(typed, bool):
        return "true" if typed else "false"
    return None if typed is None else str(jsonable(typed))


def plain_series(typed: pl.Series) -> pl.Series:
    if typed.dtype == pl.Datetime:
        return typed.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f").str.strip_suffix(".000000")
    return typed.cast(pl.String)


def from_rows(table: Table, rows: Sequence[Any]) -> Intake:
    fields = table.fields
    cells: dict[str, list[str | None]] = {column.id: [None] * len(rows) for column in fields.values()}
    faults, given = [], {}
    for line, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not row:
            raise ValueError(f"Row {line} must be an object of column names and values.")
        given[line] = frozenset(fields[name].id for name in row if name in fields)
        for name, value in row.items():
            if name not in fields:
                known = ", ".join(fields)
                raise ValueError(f"Row {line}: there is no column “{name}”. The columns are: {known}.")
            try:
                cells[fields[name].id][line - 1] = _storable(to_plain(value, fields[name]))
            except ValueError as error:
                faults.append((line, name, str(error)))
    mentioned = set(given.values())
    ids = [column_id for column_id in cells if any(column_id in ids for ids in mentioned)]
    frame = pl.DataFrame(
        [pl.Series(LINE, range(1, len(rows) + 1), pl.Int64), *(pl.Series(i, cells[i], pl.String) for i in ids)]
    )
    found = [pl.DataFrame(faults, FAULTS, orient="row")] if faults else []
    return Intake(frame, "Row", found, given if len(mentioned) > 1 else None)


def _storable(plain: str | None) -> str | None:
    if plain and UNSTORABLE.search(plain):
        raise ValueError("Text must not hold NUL or half of a surrogate pair.")
    return plain


def from_frame(frame: pl.DataFrame, sources: Sequence[tuple[str, Column]], unit: str) -> Intake:
    """Takes each named column of a typed frame into the table's column beside it."""
    intake = Intake(frame.select(pl.col(LINE).cast(pl.Int64)), unit)
    for name, column in sources:
        source = frame.get_column(name)
        plain = plain_series(source).alias(column.id)
        intake.cells = intake.cells.with_columns(plain)
        if not _is_of_type(source, column):
            _retype(intake, plain, column)
    return intake


def _is_of_type(source: pl.Series, column: Column) -> bool:
    if column.type in ("text", "choice"):
        return True
    if column.numeric:
        return source.dtype.is_integer() or source.dtype.is_decimal()
    return source.dtype == {"boolean": pl.Boolean, "date": pl.Date, "datetime": pl.Datetime}[column.type]


def _retype(intake: Intake, plain: pl.Series, column: Column) -> None:
    text = plain.str.strip_chars().replace("", None).alias(column.name)
    typed = type_column(text, ColumnOptions.model_validate({"type": column.type}))
    if typed.question:
        raise ValueError(typed.question.question)
    intake.fault(pl.lit(typed.unreadable), column.name, _quoting(column, f"is not {EXPECTED[column.type]}."))
    intake.cells = intake.cells.with_columns(plain_series(typed.values).alias(column.id))


def _quoting(column: Column, problem: str) -> pl.Expr:
    return pl.concat_str(pl.lit("“"), pl.col(column.id).str.head(60), pl.lit(f"” {problem}"))


def places(column: Column) -> pl.Expr:
    """How many places each value is written with."""
    plain = pl.col(column.id)
    return (plain.str.len_bytes() - plain.str.find(".", literal=True) - 1).fill_null(0)


def check(intake: Intake, table: Table) -> None:
    """Notes every fault that can be seen without looking at the table's rows."""
    for column in table.fields.values():
        is_key = column.name in table.key
        if is_key and column.id not in intake.cells.columns:
            intake.cells = intake.cells.with_columns(pl.lit(None, pl.String).alias(column.id))
        if column.id not in intake.cells.columns:
            continue
        for where, problem in _rules(column, is_key):
            intake.fault(where, column.name, _quoting(column, problem))
        empty = pl.col(column.id).is_null()
        if is_key:
            intake.fault(empty, column.name, "it is part of the key, so it needs a value.")
        elif column.required:
            intake.fault(empty & intake.mentions(column), column.name, "it needs a value.")
    if table.key:
        _check_repeats(intake, table)


def _rules(column: Column, is_key: bool) -> Iterator[tuple[pl.Expr, str]]:
    plain = pl.col(column.id)
    if column.numeric:
        yield plain.str.contains(rf"^-?\d{{{MAX_DIGITS + 1}}}"), f"has more than {MAX_DIGITS} digits before the point."
        most = 0 if column.type == "integer" else MAX_PLACES if column.max_scale is None else column.max_scale
        problem = f"has more than the {most} decimal places that this column keeps. Round it first."
        yield plain.str.contains(rf"\.\d{{{most}}}\d*[1-9]"), problem if most else "is not a whole number."
    elif column.type in ("text", "choice"):
        yield plain.str.len_chars() > MAX_TEXT, f"is longer than {MAX_TEXT:,} characters."
        yield plain.str.contains("\x00", literal=True), "holds a NUL character."
        if column.choices:
            yield ~plain.is_in(column.choices), f"is not one of: {', '.join(column.choices)}."
        if is_key:
            yield plain.str.contains(KEY_SEPARATOR, literal=True), "holds a control character."


def _check_repeats(intake: Intake, table: Table) -> None:
    sound = intake.without_faults() if intake.faults else intake.slice(0, intake.cells.height)
    sound.cells = sound.cells.with_columns(key=stored_keys(table.pk, table.key_fields))
    sound.fault(pl.col("key").str.len_bytes() > MAX_KEY_BYTES, table.key[0], "the key is too long.")
    if sound.cells["key"].n_unique() < sound.cells.height:
        sound.cells = sound.cells.with_columns(first=pl.col(LINE).first().over("key"))
        problem = pl.format(f"the key “{{}}” is also in {intake.unit.lower()} {{}}.", key_text(table), "first")
        sound.fault(pl.col(LINE) != pl.col("first"), table.key[0], problem)
    intake.faults += sound.faults


def key_text(table: Table) -> pl.Expr:
    return pl.concat_str([pl.col(column.id).str.head(60) for column in table.key_fields], separator=", ")

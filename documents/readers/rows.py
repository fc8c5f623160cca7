"""From a grid to typed rows, with an account of everything that was left out or could not be read."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import polars as pl

from documents.readers import words
from documents.readers.body import REASON, find_body
from documents.readers.cells import EXPECTED, jsonable
from documents.readers.columns import TypedColumn, type_column
from documents.readers.grid import LINE, Grid
from documents.readers.header import Header, column_names, find_header
from documents.readers.numbers import holds_any
from documents.readers.options import ColumnOptions, Question, ReadOptions
from documents.readers.traits import Traits

REMARK = {"line": pl.UInt32, "column": pl.String, "text": pl.String, "reason": pl.String}
NO_ROWS = "The file is empty: it holds no rows."
SHOWN_CHARACTERS = 300
GROUPED_WITH_CENTS = r"[0-9][.,'’ ][0-9]{3}[.,][0-9]"
CUSTOMARY_MARKS: dict[object, str] = {",": ".", ";": ","}


@dataclass
class Table:
    rows: pl.DataFrame
    columns: list[dict[str, Any]]
    # Skipped lines, which have no column, and flagged cells.
    remarks: pl.DataFrame
    questions: list[Question]
    traits: Traits


def locate(grid: Grid, options: ReadOptions) -> Header:
    if all(grid.cells[place].null_count() == len(grid.cells) for place in grid.positions):
        raise ValueError(NO_ROWS)
    header = find_header(grid, options.header_row if grid.names is None else 0)
    return header if grid.names is None else Header(header.shape, 0, grid.names)


def layout_key(grid: Grid, header: Header) -> str:
    """Up to the colon, the same for next month's export from the same system. Then comes the line of the headings."""
    kinds = [len(grid.positions), *sorted(header.shape.values.items())]
    sheets = grid.source.get("sheets") if grid.questions else None
    traits = [grid.source["format"], grid.source.get("delimiter"), sheets, column_names(header.cells or []) or kinds]
    return f"{hashlib.sha256(json.dumps(traits).encode()).hexdigest()[:48]}:{header.line}"


def read_table(grid: Grid, header: Header, options: ReadOptions, remembered: dict[str, ColumnOptions]) -> Table:
    body = find_body(grid, header, options)
    headings = dict(zip(grid.positions, header.cells or [None] * len(grid.positions), strict=True))
    names = dict(zip(grid.positions, column_names(list(headings.values())), strict=True))
    used = [place for place in grid.positions if headings[place] or body.rows[place].null_count() < len(body.rows)]
    if not header.cells and used:
        # Without headings, position is all that tells one column from another.
        used = grid.positions[: int(used[-1]) + 1]
    if not used:
        raise ValueError(NO_ROWS)
    lines = body.rows[LINE]

    def typed(place: str, context: dict[str, Any]) -> TypedColumn:
        name = names[place]
        earlier = remembered.get(name, ColumnOptions())
        # What was chosen for an earlier file settles doubt, and never overrules what this file proves.
        hints = ColumnOptions(**context | earlier.model_dump(exclude_none=True))
        chosen = options.columns.get(name, ColumnOptions())
        text = body.rows[place].alias(name)
        column = type_column(
            text.set(lines.is_in(grid.errors[place]), None) if place in grid.errors else text,
            chosen.model_copy(update={"type": chosen.type or earlier.type}),
            hints=hints,
            exact=lines.is_in(grid.numbers[place]) if place in grid.numbers else None,
            named=bool(headings[place]),
        )
        column.text = text
        return column

    with ThreadPoolExecutor(min(4, pl.thread_pool_size())) as threads:
        columns = list(threads.map(lambda place: typed(place, {}), used))
    leanings = [column.leaning for column in columns if column.leaning and grid.source.get("delimiter") == ","]
    customary = CUSTOMARY_MARKS.get(grid.source.get("delimiter"))
    witnesses = [column for column in columns if not header.cells or _speaks_for_the_file(column, customary)]
    context = _agreed_formats([column.format for column in witnesses], leanings)
    if any(column.type == "decimal" and words.MONEY.search(words.plain(column.values.name)) for column in columns):
        # Beside the amount proper, a column of foreign amounts loses nothing by staying text.
        context["type"] = "text"
    if context:
        columns = [typed(p, context) if column.question else column for p, column in zip(used, columns, strict=True)]
    columns = _with_currencies(columns)
    return Table(
        pl.DataFrame([*(column.values for column in columns), lines]),
        _describe(columns),
        pl.concat([_skipped(body.skipped, grid), *(_flagged(column, lines) for column in columns)]).sort(
            "line", maintain_order=True
        ),
        [*body.questions, *(column.question for column in columns if column.question)],
        _traits(columns),
    )


def _speaks_for_the_file(column: TypedColumn, customary_mark: str | None) -> bool:
    """A time such as 10.15, or an item number such as 1.2, says nothing about how the amounts are written."""
    if column.format.get("decimal", customary_mark) == customary_mark or column.unit:
        return True
    return bool(words.MONEY.search(words.plain(column.values.name))) or holds_any(column.text, GROUPED_WITH_CENTS)


def _traits(columns: list[TypedColumn]) -> Traits:
    traits = Traits(units={column.values.name: column.unit for column in columns if column.unit})
    for column in columns:
        if column.type in ("integer", "decimal") and column.values.null_count() > column.text.null_count():
            # A dash in a column of debits means that there is none.
            is_unknown = column.unreadable & ~column.text.str.contains(r"^[$£€]? *[-–—]+ *€?$|^(?i:null)$")
            traits.note_unreadable(column.values.name, is_unknown.arg_true())
    return traits


def _agreed_formats(formats: list[dict[str, Any]], leanings: list[dict[str, Any]]) -> dict[str, Any]:
    """One system wrote the whole file, so what its other columns prove also holds for a column in doubt."""
    proven = {item for format in formats for item in format.items()}
    found = proven | {item for leaning in leanings for item in leaning.items() if item[0] not in dict(proven)}
    return {key: value for key, value in found if sum(key == other for other, _ in found) == 1}


def _with_currencies(columns: list[TypedColumn]) -> list[TypedColumn]:
    for column in list(columns):
        if column.currencies is not None:
            name = column_names([*(other.values.name for other in columns), f"{column.values.name} currency"])[-1]
            columns.append(TypedColumn(column.currencies.alias(name), "text", column.currencies))
    return columns


def _describe(columns: list[TypedColumn]) -> list[dict[str, Any]]:
    described = []
    for column in columns:
        values = column.values
        is_number = column.type in ("integer", "decimal")
        is_ordered = is_number or column.type in ("date", "datetime")
        described.append(
            {
                "name": values.name,
                "type": column.type,
                "scale": column.scale,
                "sum": jsonable(values.cast(pl.Decimal(38, column.scale)).sum()) if is_number else None,
                "min": jsonable(values.min()) if is_ordered else None,
                "max": jsonable(values.max()) if is_ordered else None,
                "empty": column.text.null_count(),
                "flagged": values.null_count() - column.text.null_count(),
                "note": column.note,
                **column.format,
            }
        )
    return described


def _skipped(skipped: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    text = pl.concat_str(grid.positions, separator=" | ", ignore_nulls=True).str.head(SHOWN_CHARACTERS)
    return skipped.select(line=LINE, column=pl.lit(None, pl.String), text=text, reason=REASON)


def _flagged(column: TypedColumn, lines: pl.Series) -> pl.DataFrame:
    if column.values.null_count() == column.text.null_count():
        return pl.DataFrame(schema=REMARK)
    expected = EXPECTED.get(column.type, "").split(",")[0]
    return (
        pl.DataFrame({"line": lines, "text": column.text})
        .filter(column.unreadable)
        .select(
            "line",
            column=pl.lit(column.values.name),
            text=pl.col("text").str.head(SHOWN_CHARACTERS),
            reason=pl.lit(f"Not readable as {expected}." if expected else "The spreadsheet shows an error."),
        )
    )

"""Gives a column of text its type, deciding each format from all of its values."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from documents.readers import words
from documents.readers.dates import ORDERS, Dates
from documents.readers.kinds import Kind, kind_of_column
from documents.readers.numbers import OTHER, Numbers, holds_all, holds_any
from documents.readers.options import CellType, ColumnOptions, DateOrder, Mark, Question, ask

KINDS: dict[CellType, Kind] = {
    "text": "text",
    "integer": "number",
    "decimal": "number",
    "boolean": "boolean",
    "date": "date",
    "datetime": "date",
}
TRUTHS = dict.fromkeys(["true", "yes", "y", "t", "1", "ja", "oui", "wahr"], True)
TRUTHS |= dict.fromkeys(["false", "no", "n", "f", "0", "nein", "non", "falsch"], False)
ORDER_NAMES = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
MARK_NAMES = {".": "point", ",": "comma"}
NO_DECIMAL_COMMA = "[$£\u3040-\u9fff\uac00-\ud7af]|GBP|USD"
# Up to this share of cells may contradict the rest, and be flagged, before a person is asked.
STRAY_SHARE = 0.05


@dataclass
class TypedColumn:
    values: pl.Series
    type: CellType
    text: pl.Series
    question: Question | None = None
    # The decimal mark or date order, where it matters.
    format: dict[str, Any] = field(default_factory=dict)
    # With a question, the answer to take if the file is comma-separated and nothing in it says otherwise.
    leaning: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    unit: str | None = None
    currencies: pl.Series | None = None

    @property
    def scale(self) -> int:
        return self.values.dtype.scale if isinstance(self.values.dtype, pl.Decimal) else 0

    @property
    def unreadable(self) -> pl.Series:
        return self.values.is_null() & self.text.is_not_null()


def type_column(
    text: pl.Series,
    options: ColumnOptions | None = None,
    *,
    hints: ColumnOptions | None = None,
    exact: pl.Series | None = None,
    named: bool = True,
) -> TypedColumn:
    """`text` is trimmed, null where empty, and named by its heading. `hints` only settle what the cells leave open."""
    options, hints = options or ColumnOptions(), hints or ColumnOptions()
    if options.type:
        kind = KINDS[options.type]
    elif options.date_order or options.decimal:
        kind = "date" if options.date_order else "number"
    else:
        kind = kind_of_column(text, text.name if named else None)
    if kind == "number":
        return _type_numbers(text, Numbers.split(text, exact), options, hints)
    if kind == "date":
        return _type_dates(text, Dates.split(text), options, hints)
    if kind == "boolean":
        truths = text.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Boolean)
        return TypedColumn(truths, "boolean", text)
    return TypedColumn(text, "text", text)


def _undecided(text: pl.Series, question: str, choices: dict[str, dict[str, Any]]) -> TypedColumn:
    return TypedColumn(text, "text", text, ask(question, choices | {"Keep it as text": {"type": "text"}}, text.name))


def _type_numbers(text: pl.Series, numbers: Numbers, options: ColumnOptions, hints: ColumnOptions) -> TypedColumn:
    evidence = numbers.evidence()
    units = sorted({meaning.unit for meaning in numbers.meanings.values() if meaning.unit})
    mark = options.decimal or _proven_mark(evidence)
    if not mark and evidence:
        return _ask_mixed_marks(text, numbers)
    if not mark and len(doubtful := numbers.ambiguous()):
        # Dollars and pounds never have three decimals, and East Asia has no decimal comma.
        is_settled = {"$", "£", "¥", "円"} & set(units) or re.search(NO_DECIMAL_COMMA, text.name)
        mark = hints.decimal or ("." if is_settled and holds_all(doubtful, ",") else None)
        if not mark:
            column = _ask_mark(text, doubtful[0])
            column.leaning = {"decimal": "."} if _commas_seem_to_group(text, doubtful) else {}
            return column
    if len(units) > 1 and not options.type:
        if hints.type == "text":
            return TypedColumn(text, "text", text, note="In several currencies.")
        return _undecided(
            text,
            f"“{text.name}” holds amounts in several currencies ({', '.join(units[:5])}). How should it be read?",
            {"As numbers, with the currency in a column of its own": {"type": "decimal"}},
        )
    sides = {meaning.side for meaning in numbers.meanings.values()}
    credit = options.credit or hints.credit
    if sides == {"credit", None} and not credit:
        return _undecided(
            text,
            f"Some amounts in “{text.name}” are marked as credits and the rest are unmarked. Are the credits negative?",
            {"Credits are negative": {"credit": "negative"}, "Credits are positive": {"credit": "positive"}},
        )
    values = numbers.values(mark or ".", "credit" if credit == "negative" else "debit").alias(text.name)
    column = TypedColumn(values, "decimal", text, format={"decimal": mark} if mark else {})
    column.currencies = numbers.units() if len(units) > 1 else None
    column.unit = units[0] if len(units) == 1 else None
    notes = [f"In {column.unit}." if column.unit else ""]
    notes += [f"{'Credits' if credit == 'negative' else 'Debits'} are negative." if sides - {None} else ""]
    column.note = " ".join(filter(None, notes))
    is_money = units or words.MONEY.search(words.plain(text.name))
    if options.type == "integer" or not (options.type or column.scale or is_money):
        whole = values.cast(pl.Int64, strict=False)
        column.values, column.type = (
            whole.set((whole != values).fill_null(False), None) if column.scale else whole,
            "integer",
        )
    return column


def _commas_seem_to_group(text: pl.Series, doubtful: pl.Series) -> bool:
    """A system that writes 50, not 50,000, for fifty would write 1,2 and not 1,200. And money seldom has 3 decimals."""
    has_bare_numbers = holds_any(text, r"^-?[1-9][0-9]{0,2}$") and holds_any(doubtful, "0$")
    is_money = len(doubtful) > 2 and bool(words.MONEY.search(words.plain(text.name)))
    return (has_bare_numbers or is_money) and holds_all(doubtful, ",") and not holds_any(text, "[0-9]{4}")


def _proven_mark(evidence: dict[Mark, int]) -> Mark | None:
    clear = (mark for mark, count in evidence.items() if evidence.get(OTHER[mark], 0) <= STRAY_SHARE * count)
    return next(clear, None)


def _ask_mark(text: pl.Series, example: str) -> TypedColumn:
    mark: Mark = "," if "," in example else "."
    whole, fraction = example.split(mark)
    small = f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return _undecided(
        text,
        f"Does {example} in “{text.name}” mean {whole}{fraction} or {small}? "
        f"The {MARK_NAMES[mark]} is ambiguous: it could be a thousands mark or a decimal mark.",
        {
            f"{whole}{fraction}: it marks thousands": {"decimal": OTHER[mark]},
            f"{small}: it is a decimal {MARK_NAMES[mark]}": {"decimal": mark},
        },
    )


def _ask_mixed_marks(text: pl.Series, numbers: Numbers) -> TypedColumn:
    point, comma = (text.filter(numbers.valid[mark] & ~numbers.valid[OTHER[mark]])[0] for mark in OTHER)
    return _undecided(
        text,
        f"“{text.name}” has amounts with a decimal point ({point}) and with a decimal comma ({comma}). "
        "Which is right? The others will be flagged.",
        {f"A decimal {name}": {"decimal": mark} for mark, name in MARK_NAMES.items()},
    )


def _type_dates(text: pl.Series, dates: Dates, options: ColumnOptions, hints: ColumnOptions) -> TypedColumn:
    if not options.type and (serial := next((day for day in dates.readings if day.isdigit() and len(day) == 5), None)):
        return _undecided(
            text,
            f"Is {serial} in “{text.name}” a date, written as a spreadsheet's day number?",
            {f"Yes, {_spelt(dates.readings[serial]['ymd'])}": {"type": "date"}, "No, a number": {"type": "integer"}},
        )
    if (converted := dates.converted()) and options.swapped is None:
        stored, meant = next(iter(converted.items()))
        return _undecided(
            text,
            f"Some dates in “{text.name}” were converted by a spreadsheet, which may have swapped day and month. "
            f"Is {stored} really {_spelt(meant)}?",
            {"Yes, swap them back": {"swapped": True}, "No, they are right": {"swapped": False}},
        )
    if options.swapped:
        dates.readings |= {stored: dict.fromkeys(ORDERS, meant) for stored, meant in converted.items()}
    orders = [options.date_order] if options.date_order else dates.likely_orders()
    settled = [hints.date_order] if hints.date_order in orders else orders
    order: DateOrder = settled[0]
    contrary = [] if options.date_order else dates.contrary(order)
    if contrary and dates.days.is_in(contrary).sum() > STRAY_SHARE * len(text):
        return _undecided(
            text,
            f"The dates in “{text.name}” are not all in one order: {contrary[0]} does not fit with the others. "
            "Which comes first, the day or the month? Dates that do not fit will be flagged.",
            {ORDER_NAMES[order]: {"date_order": order} for order in ("dmy", "mdy")},
        )
    if len(settled) > 1:
        example, days = max(dates.readings.items(), key=lambda item: len({item[1].get(order) for order in orders}))
        readings = {order: _spelt(days[order]) for order in orders if order in days}
        return _undecided(
            text,
            f"Is {example} in “{text.name}” {' or '.join(readings.values())}? "
            "The order of day, month and year is ambiguous.",
            {f"{ORDER_NAMES[order]}: {day}": {"date_order": order} for order, day in readings.items()},
        )
    with_times = options.type == "datetime" or (not options.type and dates.has_times)
    column = TypedColumn(dates.values(order, with_times).alias(text.name), "datetime" if with_times else "date", text)
    if dates.under("dmy") != dates.under("mdy"):
        column.format = {"date_order": order}
    column.note = "Converted to UTC." if with_times and dates.has_offsets else ""
    return column


def _spelt(day: date) -> str:
    return f"{day.day} {day:%B %Y}"

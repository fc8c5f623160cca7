"""One value at a time, as it comes from a form, the API or a model, and as it goes back."""

import contextlib
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, cast

import polars as pl

from documents.readers.columns import type_column
from documents.readers.numbers import exact_text, number_affix
from documents.readers.options import CellType, ColumnOptions

Cell = str | int | Decimal | bool | date | datetime | None
EXPECTED = {
    "integer": "a whole number",
    "decimal": "a number, such as 1234.50",
    "boolean": "true or false",
    "date": "a date, such as 2026-03-31",
    "datetime": "a date and time, such as 2026-03-31 14:30",
}


def parse_cell(value: Any, type: str) -> Cell:
    """Plain numbers and ISO dates mean what they say. Other spellings are read as in a file, unless in doubt."""
    if isinstance(value, dict | list):
        raise ValueError("Give one value, not a list or an object.")
    if isinstance(value, float):
        value = Decimal(repr(value))
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(jsonable(value))
    if type not in EXPECTED or not (text := text.strip()):
        return text or None
    if (cell := _canonical(text, type)) is not None:
        return cell
    column = type_column(pl.Series([text]), ColumnOptions(type=cast(CellType, type)))
    # With no column around it, nothing says whether 12% is 0.12, or which sign a debit has.
    affix = number_affix(text) if type in ("integer", "decimal") else None
    if column.question or (affix and (affix.side or affix.unit == "%")):
        raise ValueError(f"“{text[:60]}” can be read in two ways. Write it as {EXPECTED[type]}.")
    # A bare number is a date only in a column of such dates.
    if column.values[0] is None or (type.startswith("date") and text.isdigit() and len(text) != 8):
        raise ValueError(f"“{text[:60]}” is not {EXPECTED[type]}.")
    return cast(Cell, column.values[0])


def _canonical(text: str, type: str) -> Cell:
    if re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,18})?[eE][-+]?[0-9]{1,2}", text):
        text = exact_text(text)
    if type == "decimal" and re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,18})?", text):
        return Decimal(text)
    if type == "integer" and re.fullmatch(r"-?[0-9]{1,18}(\.00?)?", text):
        return int(Decimal(text))
    if type == "boolean" and text in ("true", "false"):
        return text == "true"
    if type.startswith("date") and re.match(r"\d{4}-\d\d-\d\d", text):
        with contextlib.suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            if type == "date":
                return moment.date()
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return None


def jsonable(value: Any) -> Any:
    if isinstance(value, Decimal):
        return format(value, "f")
    return value.isoformat() if isinstance(value, date) else value

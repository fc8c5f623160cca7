"""How a cell is stored. No Django.

A value has a *plain* form, the text that the API shows, and a *stored* form: text whose byte order is the order of
the values, so that every database compares, sorts and groups alike. They differ only for numbers. A number is stored
with BIAS added, which leaves it positive with 19 digits before the point, and without trailing zeros.
"""

from decimal import Context, Decimal
from typing import Any

import polars as pl

from tables.columns import MAX_DIGITS, MAX_PLACES, Column

BIAS = 2 * 10**MAX_DIGITS
EXACT = Context(prec=1000)
WIDEST = pl.Decimal(38, MAX_PLACES)
KEY_SEPARATOR = "\x1f"


def to_stored(plain: str, column: Column) -> str:
    if not column.numeric:
        return plain
    # Beyond what a cell can hold, all numbers compare alike.
    number = min(max(Decimal(plain), Decimal(-(10**MAX_DIGITS))), Decimal(10**MAX_DIGITS))
    whole, _, fraction = format(EXACT.add(number, BIAS), "f").partition(".")
    return f"{whole}.{fraction.rstrip('0')}"


def stored_cells(column: Column) -> pl.Expr:
    """`to_stored` for a whole column of plain values that fit it."""
    plain = pl.col(column.id)
    if not column.numeric:
        return plain
    return (plain.cast(WIDEST) + pl.lit(Decimal(BIAS), WIDEST)).cast(pl.String).str.strip_chars_end("0")


def shown(stored: str | None, column: Column) -> Any:
    """The value as JSON carries it."""
    if stored is None:
        return None
    if column.numeric:
        return shown_number(EXACT.subtract(Decimal(stored), BIAS), column)
    return stored == "true" if column.type == "boolean" else stored


def shown_number(number: Decimal, column: Column) -> int | str:
    if column.type == "integer":
        return int(number)
    # A row may be newer than the scale that was read with the table.
    whole, _, fraction = format(number, "f").partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(column.scale, '0')}".removesuffix(".")


def typed_cells(column: Column) -> pl.Expr:
    """A column of stored values in its polars type."""
    stored = pl.col(column.id)
    if column.numeric:
        number = (stored + "0").cast(WIDEST) - pl.lit(Decimal(BIAS), WIDEST)
        return number.cast(pl.Int64 if column.type == "integer" else pl.Decimal(38, column.scale))
    if column.type == "date":
        return stored.str.to_date("%Y-%m-%d")
    if column.type == "datetime":
        return stored.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us")
    return stored == "true" if column.type == "boolean" else stored


def stored_key(table_id: int, cells: list[str]) -> str:
    """It starts with the table, so that a look-up names one index whatever statistics the planner has."""
    return KEY_SEPARATOR.join([str(table_id), *cells])


def stored_keys(table_id: int, key: list[Column]) -> pl.Expr:
    if not key:
        return pl.lit(None, pl.String)
    return pl.concat_str(pl.lit(str(table_id)), *map(stored_cells, key), separator=KEY_SEPARATOR)

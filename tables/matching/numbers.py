"""Exact arithmetic. polars rounds a decimal product to its operands' scale, so everything here widens first."""

from decimal import Decimal

import polars as pl

FINEST = 18


def scale(dtype: pl.DataType) -> int:
    return dtype.scale if isinstance(dtype, pl.Decimal) else 0


def decimal(places: int) -> pl.Decimal:
    return pl.Decimal(38, min(places, FINEST))


def plain(number: Decimal) -> Decimal:
    """Without an exponent, as 1E+2 would have."""
    return Decimal(f"{number:f}")


def wide(value: pl.Expr | Decimal) -> pl.Expr:
    return (pl.lit(value) if isinstance(value, Decimal) else value).cast(decimal(FINEST))


def product(left: pl.Series, right: pl.Series) -> pl.Series:
    exact = decimal(scale(left.dtype) + scale(right.dtype))
    return left.cast(exact) * right.cast(exact)


def share(amount: pl.Expr, part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """What `part` is worth when `whole` is worth `amount`; blank when `whole` is zero."""
    return wide(amount) * wide(part) / wide(pl.when(whole != 0).then(whole))

"""Spend is kept in whole nano-dollars, so that sums are exact on every database."""

import math
from decimal import Decimal

NANO = 10**9


def to_nano(dollars: Decimal) -> int:
    return math.floor(dollars * NANO)


def to_dollars(nano: int) -> Decimal:
    """Exact, with at least the two places of a price."""
    exact = (Decimal(nano) / NANO).normalize()
    cents = exact.quantize(Decimal("0.01"))
    return cents if cents == exact else exact

"""Checks whether a line is the sum of the rows above it."""

import functools
from decimal import Decimal

import polars as pl

from documents.readers.numbers import Numbers


class Totals:
    """Give it the lines in order. It remembers the totals so far, since a grand total does not count them."""

    def __init__(self, amounts: list[pl.Series]) -> None:
        self.amounts = amounts
        self.found: list[int] = []
        self.counted = 0
        self.totalled = [Decimal(0)] * len(amounts)

    @functools.cached_property
    def running_sums(self) -> list[pl.Series]:
        """Each starts with 0, so that item N is the sum of the lines before line N."""
        sums = []
        for text in self.amounts:
            numbers = Numbers.split(text)
            evidence = numbers.evidence()
            values = numbers.values(max(evidence, key=evidence.__getitem__, default="."))
            sums.append(values.extend_constant(None, 1).shift().fill_null(0).cum_sum())
        return sums

    def adds_up(self, index: int, fewest_rows: int) -> bool:
        """Whether an amount on the line is the sum of the rows since the last total, or of all rows."""
        start = self.found[-1] + 1 if self.found else 0
        uncounted, self.counted = self.found[self.counted :], len(self.found)
        matches = False
        for place, sums in enumerate(self.running_sums):
            self.totalled[place] += sum(sums[total + 1] - sums[total] for total in uncounted)
            amount = sums[index + 1] - sums[index]
            is_subtotal = amount == sums[index] - sums[start] and index - start >= fewest_rows
            is_total = amount == sums[index] - self.totalled[place] and index - len(self.found) >= fewest_rows
            matches = matches or (bool(amount) and (is_subtotal or is_total))
        return matches

"""One comparison between two sources, as expressions over a frame that holds both sides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import polars as pl

from studio.core.content.match import Comparison
from tables.matching import names
from tables.matching.numbers import decimal, plain, share, wide

# A summed group keeps the first and the last of its dates or names. The last is in the column with this ending.
LAST = "^"
# And all of them, as a list, in the column with this ending.
EVERY = "~"
# A column of references that the rules do not mention has a name that starts with this.
UNNAMED = "u:"
STRAY = pl.Struct({"value": pl.String, "expected": pl.String})


def column(field: str) -> str:
    return f"f:{field}"


def side(source: str, name: str) -> pl.Expr:
    return pl.col(f"{source}/{name}")


def as_side(source: str, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.rename(lambda name: f"{source}/{name}")


@dataclass(frozen=True)
class Check:
    kind: Literal["number", "date", "name", "equal", "reference"]
    first: str
    other: str
    rule: Comparison
    # The column's name, where it is not one of the rules' fields.
    held_in: str = ""

    @property
    def columns(self) -> list[str]:
        return [self.held_in or column(self.rule.field), *([column(self.rule.per)] if self.rule.per else [])]

    @property
    def exact(self) -> bool:
        rule = self.rule
        loose = rule.limit or rule.per or rule.window_days is not None or self.kind in ("name", "reference")
        allowances = [each for each in (rule.tolerance, rule.tolerance_percent) if each is not None]
        return not loose and min(allowances, default=0) == 0

    def value(self, end: str = "") -> pl.Expr:
        return side(self.other, self.columns[0] + end)

    def expected(self, end: str = "") -> pl.Expr:
        first = side(self.first, self.columns[0] + end)
        if not self.rule.per:
            return first
        whole, part = (side(source, column(self.rule.per)) for source in (self.first, self.other))
        return pl.when(part == whole).then(wide(first)).otherwise(share(first, part, whole))

    def difference(self, end: str = "") -> pl.Expr:
        """The other source less the first: an amount, or days."""
        if self.kind == "date":
            return (self.value(end).dt.date() - self.expected(end).dt.date()).dt.total_days()
        # Adding a decimal zero makes decimals of integers, which would wrap around.
        return self.value() + pl.lit(0, decimal(0)) - self.expected()

    def excess(self, end: str = "") -> pl.Expr:
        """The part of the difference that an allowance has to cover."""
        difference = self.difference(end)
        if not self.rule.limit:
            return difference.abs()
        return pl.when(difference > 0 if self.rule.limit == "at_most" else difference < 0).then(difference.abs())

    def holds(self, grouped: bool = False) -> pl.Expr:
        both_ends = grouped and self.kind not in ("number", "reference")
        if not both_ends:
            return self._holds("").fill_null(False)
        return (self._holds("") & self._holds(LAST) & self.stray().struct.field("value").is_null()).fill_null(False)

    def stray(self) -> pl.Expr:
        """In a group, a value between the first and the last that fits nothing on the other side, with its nearest."""
        return pl.map_batches([self.expected(EVERY), self.value(EVERY)], self._strays, return_dtype=STRAY)

    def _strays(self, lists: Sequence[pl.Series]) -> pl.Series:
        groups = pl.DataFrame({"ours": lists[0], "theirs": lists[1]}).with_row_index("group")
        sizes = pl.col("ours", "theirs").list.len()
        # Under a one-sided limit, the ends decide.
        long = groups.drop_nulls().filter(pl.max_horizontal(sizes) > 2, not self.rule.limit)
        if not long.height:
            return pl.repeat(None, groups.height, dtype=STRAY, eager=True)
        cells = pl.concat(
            long.select("group", cell=name, is_first=name == "ours").explode("cell") for name in ("ours", "theirs")
        )
        cell, is_first = pl.col("cell"), pl.col("is_first")
        ordered = cells.drop_nulls().unique().sort("group", "cell", "is_first")
        pairs = []
        # Each value is tried against its two neighbours from the other side, so the work stays linear.
        for fill in (pl.Expr.forward_fill, pl.Expr.backward_fill):
            ours, theirs = (fill(pl.when(test).then(cell)).over("group") for test in (is_first, ~is_first))
            sides = {f"{self.first}/{self.columns[0]}": ours, f"{self.other}/{self.columns[0]}": theirs}
            pairs.append(ordered.with_row_index("at").with_columns(**sides))
        tried = pl.concat(pairs).drop_nulls().with_columns(fits=self._holds("").fill_null(False))
        stray = pl.struct(value=self.value().cast(pl.String), expected=self.expected().cast(pl.String))
        failed = tried.filter(~pl.col("fits").any().over("at")).sort("at", maintain_order=True)
        found = failed.unique("group", keep="first").select("group", stray=stray)
        return groups.join(found, on="group", how="left", maintain_order="left")["stray"]

    def _holds(self, end: str) -> pl.Expr:
        rule, value, expected = self.rule, self.value(end), self.expected(end)
        if self.kind == "reference":
            # Most are equal, and so need no closer look.
            expected, value = (pl.when(expected != value).then(each) for each in (expected, value))
            if self.held_in.startswith(UNNAMED):
                return ~names.same_series(expected, value)
            return ~names.conflict(expected, value, words_too=names.is_reference(rule.field))
        if self.kind == "name":
            return names.similarity(expected, value) >= (rule.similarity or 0)
        if self.exact:
            return value == expected
        excess = self.excess(end).fill_null(0)
        limits = [self.difference(end).is_not_null()]
        if self.kind == "date":
            return pl.all_horizontal(*limits, excess <= (rule.window_days or 0))
        if rule.tolerance is not None or rule.tolerance_percent is None:
            limits.append(excess <= pl.lit(plain(rule.tolerance or Decimal(0))))
        if rule.tolerance_percent is not None:
            limits.append(wide(excess) <= wide(expected).abs() * wide(plain(rule.tolerance_percent / 100)))
        return pl.all_horizontal(limits)

    def sentence(self) -> str:
        rule = self.rule
        allowances = [f"{rule.tolerance:f}"] if rule.tolerance is not None else []
        allowances += [f"{rule.tolerance_percent:f}%"] if rule.tolerance_percent is not None else []
        allowances += [f"{rule.window_days} day{'s' * (rule.window_days != 1)}"] if rule.window_days else []
        allowed = " and ".join(allowances)
        if self.kind == "name":
            demand = f"be at least {rule.similarity:g}% like {self.first}"
        elif rule.limit:
            beyond = {"at_most": ("above", "after"), "at_least": ("below", "before")}[rule.limit][self.kind == "date"]
            demand = f"not be {f'more than {allowed} ' if allowed else ''}{beyond} {self.first}"
        else:
            demand = f"be within {allowed} of {self.first}" if allowed and not self.exact else f"equal {self.first}"
        return f"'{rule.field}' in {self.other} must {demand}{f' at the same {rule.per}' if rule.per else ''}."


def keep_passing(frame: pl.DataFrame, checks: Iterable[Check], grouped: bool = False) -> pl.DataFrame:
    checks = list(checks)
    # Text is slow to compare, so it sees only what the figures have let through.
    for kinds in (("number", "date", "equal"), ("name",), ("reference",)):
        if tests := [check.holds(grouped) for check in checks if check.kind in kinds]:
            frame = frame.filter(tests)
    return frame

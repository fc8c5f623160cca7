"""Which columns of two files hold the same thing, judged by their values alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Literal

import numpy as np
import polars as pl

from documents.readers import words
from studio.core.content.match import CleanUp
from tables.matching import keys, names, signs
from tables.matching.numbers import scale
from tables.matching.search import Array

SAMPLE = 2000
KEYS_TRIED = 12
LEAST_UNIQUE = 0.02
WINDOWS = (3, 5, 7, 14, 31)
# Columns agree if they do so for this share of the keys, over and above what chance gives.
AGREED = 0.4
TIDY = CleanUp(field="key", ignore=["case", "punctuation", "leading_zeros"])
DIGITS = CleanUp(field="key", ignore=["letters", "punctuation", "leading_zeros"])

Kind = Literal["number", "date", "text"]


@dataclass(frozen=True)
class View:
    """A column, or a simple calculation on two."""

    kind: Kind
    columns: tuple[str, ...]
    operation: Literal["multiply", "subtract", "add", "sign"] | None = None

    @property
    def cost(self) -> float:
        """A calculation has to earn its place. But without its marks, a payment would match a refund."""
        return {None: 0, "sign": -0.05}.get(self.operation, 0.01)


def hashed(values: pl.Series) -> pl.Series:
    return values.hash().set(values.is_null(), None)


class Table:
    def __init__(self, name: str, frame: pl.DataFrame) -> None:
        self.name = name
        self.columns = {values.name: values for values in frame if values.null_count() < len(values)}
        self.height = frame.height
        self._keys: dict[tuple[str, str], pl.Series] = {}

    @cached_property
    def views(self) -> list[View]:
        found = [
            View("number" if each.dtype.is_numeric() else "date" if each.dtype.is_temporal() else "text", (name,))
            for name, each in self.columns.items()
        ]
        numbers = [view.columns[0] for view in found if view.kind == "number"][:12]
        for pair in combinations(numbers, 2):
            one, two = (self.columns[name].head(SAMPLE) for name in pair)
            if not ((one.fill_null(0) != 0) & (two.fill_null(0) != 0)).any():
                found += [View("number", pair, "subtract"), View("number", pair[::-1], "subtract")]
                # Some statements write a minus in their debit column as well.
                found += [View("number", pair, "add")] if (one < 0).any() or (two < 0).any() else []
            elif scale(one.dtype) or scale(two.dtype):
                found.append(View("number", pair, "multiply"))
        marks = [view for view in found if view.kind == "text" and self._holds_marks(view.columns[0])]
        pairs = product(numbers, (view.columns[0] for view in marks))
        found += [View("number", pair, "sign") for pair in pairs if self._takes_sign(*pair)]
        return [view for view in found if view not in marks]

    def _holds_marks(self, column: str) -> bool:
        return not signs.usual_signs(self.columns[column].drop_nulls().head(SAMPLE)).has_nulls()

    def _takes_sign(self, column: str, marks: str) -> bool:
        amounts, sides = self.columns[column], signs.usual_signs(self.columns[marks])
        if not amounts.dtype.is_decimal() or words.BALANCE.search(words.plain(column)):
            return False
        return not signs.unmarked(amounts, sides).any() and not signs.has_own_signs(amounts, sides)

    def text(self, column: str) -> pl.Series:
        return self.columns[column].cast(pl.String).str.strip_chars().replace("", None)

    def key(self, column: str, clean: CleanUp | None) -> pl.Series:
        if (asked := (column, str(clean))) not in self._keys:
            text, tidy = self.text(column), keys.as_phrase if clean and clean.inside else keys.tidy
            self._keys[asked] = hashed(pl.select(tidy(pl.lit(text), clean)).to_series() if clean else text)
        return self._keys[asked]

    def values(self, view: View, rows: pl.Series) -> pl.Series:
        one, *rest = (self.columns[name].gather(rows) for name in view.columns)
        if view.kind == "text":
            return hashed(pl.select(names.words(pl.lit(one))).to_series()).cast(pl.Float64)
        if view.kind == "date":
            return one.dt.date().to_physical().cast(pl.Float64)
        rest = [signs.usual_signs(rest[0])] if view.operation == "sign" else rest
        one, *rest = (each.cast(pl.Float64) for each in (one, *rest))
        if view.operation == "add":
            return one.fill_null(0) + rest[0].fill_null(0)
        if view.operation == "subtract":
            return one.fill_null(0) - rest[0].fill_null(0)
        return one * rest[0] if rest else one


@dataclass(frozen=True)
class Pairing:
    """Two views that agree on rows with the same key."""

    views: tuple[View, View]
    strength: float
    negated: bool = False
    # Days for dates; for numbers, the rounding that is common between the files.
    allowance: float = 0
    # A price is the same on each of a key's rows, where an amount adds up.
    is_rate: bool = False
    # Its totals agree nearly as well. A few rows entered twice make any amount look like a rate.
    adds_up: bool = True


@dataclass
class Link:
    """A possible key between two tables."""

    tables: tuple[Table, Table]
    columns: list[tuple[str, str]]
    # Each row's key, as a hash.
    keys: tuple[pl.Series, pl.Series]
    clean: CleanUp | None = None

    @property
    def first_columns(self) -> list[str]:
        return [ours for ours, _ in self.columns]

    @cached_property
    def _sample(self) -> list[pl.Series]:
        """The rows whose key falls in one slice of all hashes: the same keys from both tables."""
        every = max(1, max(map(len, self.keys)) // (25 * SAMPLE))
        return [each.filter((each % every == 0).fill_null(False)) for each in self.keys]

    @cached_property
    def coverage(self) -> float:
        """The share of rows whose key is in the other table."""
        found = sum(int(ours.is_in(theirs.implode()).sum()) for ours, theirs in (self._sample, self._sample[::-1]))
        filled = sum(each.count() for each in self.keys) / sum(map(len, self.keys))
        return filled * found / max(sum(map(len, self._sample)), 1)

    @cached_property
    def uniqueness(self) -> list[float]:
        return [each.n_unique() / max(len(each), 1) for each in self._sample]

    @cached_property
    def pairings(self) -> list[Pairing]:
        """The best partner for each view, strongest first."""
        ours, theirs = (each.unique() for each in self._sample)
        shared = ours.filter(ours.is_in(theirs.implode()))
        # In the order of their hashes, the keys are a fair sample, and each one's neighbour is a stranger.
        shared = shared.sort().head(SAMPLE)
        if not len(shared):
            return []
        left, right = (self._per_key(side, shared) for side in (0, 1))
        found = [_pair((a, b), left[a], right[b]) for a, b in product(left, right) if _comparable(a, b)]
        chosen: list[Pairing] = []
        for each in sorted(found, key=lambda each: -each.strength):
            taken = any(_overlap(a, b) for other in chosen for a, b in zip(each.views, other.views, strict=True))
            if each.strength >= AGREED and not taken:
                chosen.append(each)
        return chosen

    @cached_property
    def score(self) -> float:
        """A true key covers the rows, tells them apart, and brings other columns into agreement."""
        if max(self.uniqueness) < LEAST_UNIQUE:
            return 0
        evidence = sum(each.strength * (1 if each.views[0].kind == "number" else 0.5) for each in self.pairings)
        values = self.tables[0].columns[self.columns[0][0]]
        # Any two files share their row numbers, and if they are sorted alike those even line up.
        counts_rows = (
            values.dtype.is_integer() and values.min() in (0, 1) and values.max() in (len(values), len(values) - 1)
        )
        trust = (0.5 * bool(evidence) if counts_rows else 1) * (0.97 if self.clean else 1)
        if values.dtype == pl.String and not values.head(SAMPLE).str.contains(r"\d").any():
            trust *= 0.95  # A name may be unique today; a number is meant to be.
        return float(self.coverage * max(self.uniqueness) ** 0.5 * (0.1 + min(evidence, 1.5) + evidence / 200) * trust)

    def _per_key(self, side: int, shared: pl.Series) -> dict[View, tuple[Array, Array]]:
        """Each view's total and mean for each shared key."""
        table, own = self.tables[side], {pair[side] for pair in self.columns}
        rows = self.keys[side].is_in(shared.implode()).arg_true()
        slots = (
            self.keys[side].gather(rows).replace_strict(shared, range(len(shared)), return_dtype=pl.Int64).to_numpy()
        )
        counts, found = np.bincount(slots), {}
        for view in (view for view in table.views if not own & set(view.columns)):
            values = table.values(view, rows).to_numpy()
            totals = np.bincount(slots, values)
            found[view] = totals, totals / counts
        return found


def _comparable(a: View, b: View) -> bool:
    return a.kind == b.kind and not (a.operation == b.operation == "multiply")


def _overlap(a: View, b: View) -> bool:
    return a == b or ("multiply" not in (a.operation, b.operation) and bool(set(a.columns) & set(b.columns)))


def _beyond_chance(a: Array, b: Array, within: float) -> float:
    agree, chance = (np.mean(np.abs(a - np.roll(b, shift)) <= within + np.abs(a) * 1e-12) for shift in (0, 1))
    return float(agree - chance * (len(a) > 1))


def _pair(views: tuple[View, View], a: tuple[Array, Array], b: tuple[Array, Array]) -> Pairing:
    if views[0].kind == "text":
        return Pairing(views, _beyond_chance(a[1], b[1], 0))
    if views[0].kind == "date":
        apart = np.abs(a[1] - b[1])
        days = next((days for days in WINDOWS if np.mean(apart <= days) >= 0.9 * np.mean(apart <= WINDOWS[-1])), 0)
        # Among dates that all fit, the nearest are the likeliest to be the same event.
        nearness = np.mean(apart == 0) / 100 - days / 1000
        return Pairing(views, _beyond_chance(a[1], b[1], days) + float(nearness), allowance=days)
    # Each departure from plain equality has to earn its place.
    cost = sum(view.cost for view in views)
    options = [
        Pairing(views, _beyond_chance(a[0], b[0], 1e-6) - cost),
        Pairing(views, _beyond_chance(a[0], -b[0], 1e-6) - cost - 0.005, negated=True),
        Pairing(views, _beyond_chance(a[0], b[0], 0.050001) - cost - 0.05, allowance=0.05),
    ]
    total, rate = max(options, key=lambda each: each.strength), _beyond_chance(a[1], b[1], 1e-6) - cost - 0.001
    return total if total.strength >= rate else Pairing(views, rate, is_rate=True, adds_up=total.strength > rate - 0.1)


def key_links(a: Table, b: Table) -> list[Link]:
    """The likeliest keys, best first. Untidy keys and narratives are tried only if no plain key covers the rows."""
    links: list[Link] = []
    for clean in [None, TIDY, DIGITS, *(TIDY.model_copy(update={"inside": [table.name]}) for table in (a, b))]:
        if any(link.coverage > 0.95 and link.score > 0.5 for link in links):
            break
        found = sorted(_overlaps(a, b, clean), key=lambda each: -each[0])[:KEYS_TRIED]
        links += [link for _, link in found]
    links.sort(key=lambda link: -link.score)
    links += [longer for link in links[:3] for longer in _composites(link, links)]
    return sorted(links, key=lambda link: -link.score)


def _overlaps(a: Table, b: Table, clean: CleanUp | None) -> Iterator[tuple[float, Link]]:
    """Column pairs that share values, with about how many."""
    usable = [
        [name for name, values in table.columns.items() if values.dtype == pl.String or values.dtype.is_integer()]
        for table in (a, b)
    ]
    if clean and clean.inside:
        yield from _inside(a, b, usable, clean)
        return
    ours, theirs = (
        {name: table.key(name, clean).drop_nulls().unique().sort().to_numpy() for name in columns}
        for table, columns in zip((a, b), usable, strict=True)
    )
    for (one, wanted), (two, known) in product(ours.items(), theirs.items()):
        if len(wanted) > 1 and len(known) > 1:
            sample = wanted[:SAMPLE]
            share = np.mean(known[np.searchsorted(known, sample).clip(max=len(known) - 1)] == sample)
            if share:
                yield share * len(wanted), Link((a, b), [(one, two)], (a.key(one, clean), b.key(two, clean)), clean)


def _inside(a: Table, b: Table, usable: list[list[str]], clean: CleanUp) -> Iterator[tuple[float, Link]]:
    side = int(clean.inside == [b.name])
    narrator, holder = (a, b)[side], (a, b)[1 - side]
    for story, column in product(usable[side], usable[1 - side]):
        text = narrator.text(story)
        if not text.head(SAMPLE).str.contains(" ").any():
            continue
        known = holder.columns[column]
        if count := keys.find_inside(text.head(SAMPLE), known, clean).drop_nulls().n_unique():
            found, whole = hashed(keys.find_inside(text, known, clean)), holder.key(column, clean)
            columns, both = ((column, story), (whole, found)) if side else ((story, column), (found, whole))
            yield count, Link((a, b), [columns], both, clean)


def _composites(link: Link, others: list[Link]) -> Iterator[Link]:
    """A key that is repeated on both sides, with a second column such as a line number that makes it unique."""
    for other in others if max(link.uniqueness) < 0.9 else []:
        if other.clean or any(x == y for x, y in zip(link.columns[0], other.columns[0], strict=True)):
            continue
        both = hashed(link.keys[0]) ^ other.keys[0], hashed(link.keys[1]) ^ other.keys[1]
        longer = Link(link.tables, link.columns + other.columns, both, link.clean)
        if max(longer.uniqueness) > 0.98 and longer.coverage > 0.9 * link.coverage:
            yield longer


def amount_links(a: Table, b: Table) -> Iterator[tuple[Pairing, Link]]:
    """With no key to go by: amounts that occur in both tables, each standing in as a key."""
    for views in product(a.views, b.views):
        if all(view.kind == "number" and view.operation != "multiply" for view in views):
            ours, theirs = (
                (table.values(view, pl.int_range(table.height, eager=True)) * 100).round().cast(pl.Int64, strict=False)
                for table, view in zip((a, b), views, strict=True)
            )
            for sign in (1, -1):
                link = Link(
                    (a, b), list(product(views[0].columns, views[1].columns)), (hashed(ours), hashed(theirs * sign))
                )
                if link.coverage:
                    yield Pairing(views, link.coverage, negated=sign < 0), link

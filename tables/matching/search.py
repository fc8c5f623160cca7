"""Finding the pairs that pass between two sources, without trying every row against every other.

One side is sorted by what must be equal and then by an amount or a date, so that each row's partners lie in one short
range. A row whose range is still too long is *crowded*: a few of its partners are looked at, and a person decides.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import xor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import process

from tables.matching import names
from tables.matching.checks import EVERY, LAST, Check, as_side, keep_passing

# Each row may have this many partners looked at, or more while the total stays within PAIRS.
PARTNERS = 100
PAIRS = 400_000
SAMPLE = 5
PAIRS_AT_ONCE = 125_000
NAME_PAIRS = 10_000_000_000

Array = NDArray[Any]


@dataclass
class Pairs:
    # Positions in the two frames, as `a` and `b`.
    found: pl.DataFrame
    crowded_a: Array
    crowded_b: Array


@dataclass
class Side:
    source: str
    frame: pl.DataFrame

    def take(self, positions: Array | pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        return as_side(self.source, self.frame.select(columns)[positions])


def passing(
    pairs: pl.DataFrame, a: Side, b: Side, checks: Sequence[Check], keys: Sequence[str], grouped: bool
) -> pl.DataFrame:
    wanted = {name + end for check in checks for name in check.columns for end in ("", LAST, EVERY)} | set(keys)
    sides = [side.take(pairs[at], [n for n in side.frame.columns if n in wanted]) for side, at in ((a, "a"), (b, "b"))]
    if not wanted:
        return pairs
    both = pairs.hstack(sides[0]).hstack(sides[1])
    # Rows were brought together by a hash of their keys, which two different keys may share.
    both = both.filter(True, *(pl.col(f"{a.source}/{key}") == pl.col(f"{b.source}/{key}") for key in keys))
    return keep_passing(both, checks, grouped).select(pairs.columns)


def find_pairs(
    a: Side, b: Side, checks: Sequence[Check], keys: Sequence[str], same: Sequence[str], grouped: bool
) -> Pairs:
    """The pairs that pass `checks` and are equal in `keys` and in `same`."""
    same = list(dict.fromkeys([*same, *(check.columns[0] for check in checks if check.exact)]))
    order, places, owners, starts, ends = _ranges(
        a.frame, b.frame, [c for c in checks if c.columns[0] not in same], same
    )
    name = next((check for check in checks if check.kind == "name" and check.columns[0] not in same), None)
    most = max(PARTNERS, PAIRS // max(a.frame.height, 1))
    totals = np.bincount(owners, ends - starts, a.frame.height)
    crowded = totals > (PARTNERS if name else most)
    long = crowded[owners]
    if long.any():
        # The few that are looked at must not depend on the order of the file.
        order = order[np.lexsort((b.frame["mark"].to_numpy()[order], places))]
    batches: list[Iterable[tuple[Array, Array]]] = [_expand(owners[~long], starts[~long], ends[~long])]
    if name and long.any():
        texts = a.frame[name.columns[0]], b.frame[name.columns[0]].gather(order)
        crowded = np.zeros_like(crowded)
        batches.append(_alike(texts, owners[long], starts[long], ends[long], name.rule.similarity or 0, crowded))
        long = crowded[owners]
    else:
        batches.append(_expand(owners[long], starts[long], np.minimum(ends[long], starts[long] + SAMPLE)))
    found = [pl.DataFrame(schema={"a": pl.UInt32, "b": pl.UInt32})]
    for left, right in (batch for each in batches for batch in each):
        pairs = pl.DataFrame({"a": left, "b": order[right]}).cast(pl.UInt32)
        found.append(passing(pairs, a, b, checks, keys, grouped))
    # Whatever a crowded row might have matched is in doubt too.
    edges = np.bincount(starts[long], minlength=len(order) + 1) - np.bincount(ends[long], minlength=len(order) + 1)
    crowded_b = np.zeros(b.frame.height, bool)
    crowded_b[order] = np.cumsum(edges)[:-1] > 0
    return Pairs(pl.concat(found), crowded, crowded_b)


def _band(check: Check, frame: pl.DataFrame) -> tuple[Array, Array]:
    """A check's values as floats, and how far a partner may lie from each. Floats only narrow the search."""
    rule, values = check.rule, frame[check.columns[0]]
    if check.kind == "date":
        days = values.dt.date().to_physical().cast(pl.Float64).to_numpy()
        return days, np.full(len(days), float(rule.window_days or 0))
    amounts = values.cast(pl.Float64).to_numpy()
    reach = np.full(len(amounts), np.inf if rule.tolerance is None else float(rule.tolerance))
    if rule.tolerance_percent is not None and rule.tolerance_percent < 100:
        # The percentage may be of the partner's value, which can be the larger one.
        reach = np.minimum(reach, np.abs(amounts) * float(rule.tolerance_percent / (100 - rule.tolerance_percent)))
    return amounts, reach * (1 + 1e-12) + np.abs(amounts) * 1e-14


def _ranges(
    a: pl.DataFrame, b: pl.DataFrame, checks: Sequence[Check], same: Sequence[str]
) -> tuple[Array, Array, Array, Array, Array]:
    """The rows of `b` in order and what they are sorted by; then each range's row of `a`, start and end."""
    two_sided = [check for check in checks if not check.rule.limit and not check.rule.per]
    bands = [next((check for check in two_sided if check.kind == kind), None) for kind in ("number", "date")]
    band, window = (bands[0], bands[1]) if bands[0] else (bands[1], None)
    needed = [*same, *(check.columns[0] for check in checks if check.kind != "reference")]
    owners, rows = (
        frame.select(pl.arg_where(pl.all_horizontal(pl.col("block", *set(needed)).is_not_null())))
        .to_series()
        .to_numpy()
        for frame in (a, b)
    )
    wanted, buckets = _buckets(a, same)[owners], _buckets(b, same)[rows]
    if window:
        # Dates fall into cells as wide as a whole window, so a row's partners are in one of two cells.
        days = window.rule.window_days or 0
        cell = (_band(window, a)[0][owners] - days) // (2 * days + 1)
        buckets = buckets + (_band(window, b)[0][rows] // (2 * days + 1)).astype(np.int64).view(np.uint64)
        wanted = np.concatenate([wanted + (cell + step).astype(np.int64).view(np.uint64) for step in (0, 1)])
        owners = np.tile(owners, 2)
    # Everything is looked up in sorted order, which is several times faster than at random.
    by_bucket, by_wanted = np.argsort(buckets), np.argsort(wanted)
    rows, buckets, owners, wanted = rows[by_bucket], buckets[by_bucket], owners[by_wanted], wanted[by_wanted]
    known, sizes = _runs(buckets)
    bucket = np.searchsorted(known, wanted)
    met = bucket < len(known)
    met[met] = known[bucket[met]] == wanted[met]
    owners, bucket = owners[met], bucket[met]
    if not band:
        ends = np.cumsum(sizes)[bucket]
        return rows, buckets, owners, ends - sizes[bucket], ends
    levels, level_of = np.unique(_band(band, b)[0][rows], return_inverse=True)
    values, reach = _band(band, a)
    low, high = _positions(levels, values - reach, np.nextafter(values + reach, np.inf))
    width = len(levels) + 1
    places = np.repeat(np.arange(len(known)) * width, sizes) + level_of
    by_place = np.argsort(places)
    places = places[by_place]
    starts, ends = _positions(places, bucket * width + low[owners], bucket * width + high[owners])
    return rows[by_place], places, owners, starts, ends


def _buckets(frame: pl.DataFrame, same: Sequence[str]) -> Array:
    """A hash of the block and the columns in `same`. Hashing them as a struct takes several times as long."""
    hashes = [pl.col(name).hash(seed) for seed, name in enumerate(["block", *same])]
    return frame.select(reduce(xor, hashes)).to_series().to_numpy()


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values, and how often each occurs."""
    runs = pl.Series(ordered).rle().struct
    return runs["value"].to_numpy(), runs["len"].to_numpy().astype(np.int64)


def _positions(ordered: Array, low: Array, high: Array) -> Array:
    """Where the two ends of each range fall. In the order of their low ends, the high ones are nearly sorted too."""
    order = np.argsort(low)
    found = np.empty((2, len(low)), np.int64)
    for end, wanted in zip(found, (low, high), strict=True):
        end[order] = np.searchsorted(ordered, wanted[order])
    return found


def _expand(owners: Array, starts: Array, ends: Array) -> Iterator[tuple[Array, Array]]:
    sizes = ends - starts
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // PAIRS_AT_ONCE)) + 1
    for who, first, size in zip(*(np.split(each, cuts) for each in (owners, starts, sizes)), strict=True):
        if size.sum():
            yield np.repeat(who, size), np.arange(size.sum()) + np.repeat(first - np.cumsum(size) + size, size)


def _alike(
    texts: tuple[pl.Series, pl.Series], owners: Array, starts: Array, ends: Array, least: float, crowded: Array
) -> list[tuple[Array, Array]]:
    """Long ranges, narrowed by comparing names in bulk. Marks in `crowded` the rows that still have too many."""
    if (ends - starts).sum() > NAME_PAIRS:
        raise ValueError("There are too many rows to compare every name with every other: add a key or an amount.")
    left, right = map(names.spellings, texts)
    found = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    ranges = sorted(zip(starts.tolist(), ends.tolist(), owners.tolist(), strict=True))
    for (start, end), members in groupby(ranges, lambda each: each[:2]):
        who = np.array([member[2] for member in members])
        theirs = [spelling[start:end] for spelling in right]
        for some in np.array_split(who, min(len(who), 1 + len(who) * (end - start) // (40 * PAIRS_AT_ONCE))):
            ours = [[spelling[row] for row in some] for spelling in left]
            scores = names.alike(
                ours, theirs, process.cdist, score_cutoff=max(least - 1, 0), dtype=np.uint8, workers=-1
            )
            hits = scores >= int(least)
            for row in np.flatnonzero(np.count_nonzero(hits, axis=1) > PARTNERS):
                crowded[some[row]] = True
                hits[row] = False
                hits[row, np.argsort(scores[row], kind="stable")[-SAMPLE:]] = True
            rows, partners = np.divmod(np.flatnonzero(hits), end - start)
            found.append((some[rows], partners + start))
    return [(np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found]))]

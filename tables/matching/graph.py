"""Which rows could go together under a pass, and which of them have no rival.

Rows that a pass cannot tell apart form one *lot*. Each lot of the first source is linked to the lots that pass
against it in every other source.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import polars as pl

from tables.matching.checks import Check
from tables.matching.plan import Plan, Pool, Step, repeated
from tables.matching.search import PARTNERS, Array, Pairs, Side, find_pairs, passing
from tables.matching.threads import for_each


def summed(plan: Plan, step: Step, source: str, rows: pl.DataFrame) -> pl.DataFrame:
    """One line for each key, with its rows added up."""
    if source in plan.currencies and "currency" not in step.keys:
        rows = rows.filter(pl.col("currency").n_unique().over("block") == 1)
    return rows.group_by("block", *step.keys).agg(*plan.sums(step, source), pl.min("row"), rows="row")


def lots(plan: Plan, step: Step, pool: Pool, by_mark: bool = False) -> Pool:
    """`rows` lists a lot's rows in an order set by their content; `varied` says that they are not all identical."""
    return for_each(pool, lambda name: _lots(plan, step, name, pool[name], by_mark).rechunk())


def _lots(plan: Plan, step: Step, source: str, rows: pl.DataFrame, by_mark: bool) -> pl.DataFrame:
    if step.rule.group:
        return summed(plan, step, source, rows).with_columns(n=pl.lit(1, pl.UInt32), varied=False, mark="block")
    alike = ["block", *step.keys, *(name for name in step.columns(source) if name not in step.keys)]
    rows = plan.sources[source].marked(rows) if by_mark else rows
    rows = rows.with_columns(lot=pl.struct(*alike, *["mark"] * by_mark).hash())
    shared = rows["lot"].is_in(repeated(rows["lot"]).implode())
    mark = pl.col("mark" if by_mark else "lot").alias("mark")
    alone = rows.filter(~shared).select(*alike, mark, rows=pl.concat_list("row"), n=pl.lit(1, pl.UInt32), varied=False)
    if not shared.any():
        return alone
    several = (
        plan.sources[source]
        .marked(rows.filter(shared))
        .sort(*["money"] * (source in plan.priced), "mark", "row")
        .group_by(*alike, "lot")
        .agg(mark.first(), rows="row", n=pl.len(), varied=pl.col("mark").n_unique() > 1)
    )
    return pl.concat([alone, several.select(alone.columns)])


@dataclass
class Graph:
    first: str
    lots: Pool
    # For each source but the first: `a` is a lot of the first source and `b` a lot of that one.
    links: dict[str, pl.DataFrame]
    crowded: dict[str, Array]
    has_key: bool

    def settled(self) -> pl.DataFrame:
        """Sets of one lot from each source with no rival, and `#n`: how many rows of each pair off."""
        sets = pl.select(pl.int_range(self.lots[self.first].height, dtype=pl.UInt32).alias(self.first))
        for other, links in self.links.items():
            sole = links.filter(pl.col("a").is_unique() & pl.col("b").is_unique())
            sets = sets.join(sole.rename({"a": self.first, "b": other}), on=self.first)
        counts = {name: frame["n"].gather(sets[name]).to_numpy() for name, frame in self.lots.items()}
        fewest = np.min(list(counts.values()), axis=0)
        clear = np.ones(sets.height, bool)
        varied = {name: frame["varied"].gather(sets[name]).to_numpy() for name, frame in self.lots.items()}
        if not self.has_key:
            # Two different payments against two different entries could be paired the wrong way round.
            clear &= np.sum(list(varied.values()), axis=0) < 2
        for name in self.lots:
            # Leaving some of a lot behind is a choice, unless its rows are identical.
            clear &= ~(varied[name] & (counts[name] > fewest))
            clear &= ~self.crowded[name][sets[name].to_numpy()]
        return sets.with_columns(pl.Series("#n", fewest)).filter(clear)


def link(
    plan: Plan, step: Step, lots: Pool, checks: Sequence[Check], exact: bool = False, by_mark: bool = False
) -> Graph:
    """With `exact`, only lots whose compared values are the same are linked; with `by_mark`, only identical rows."""
    sides = {name: Side(name, frame) for name, frame in lots.items()}

    def search(other: str) -> Pairs:
        mine = [check for check in checks if {check.first, check.other} == {plan.first, other}]
        same = [name for check in mine if exact and check.kind != "reference" for name in check.columns]
        same += ["mark"] * by_mark
        return find_pairs(sides[plan.first], sides[other], mine, step.keys, same, step.rule.group)

    links, crowded = {}, {}
    crowded_first = np.zeros(lots[plan.first].height, bool)
    for other, pairs in for_each(plan.others, search).items():
        links[other], crowded[other] = pairs.found, pairs.crowded_b
        crowded_first |= pairs.crowded_a
    for one, two in permutations(plan.others, 2):
        if later := [check for check in checks if (check.first, check.other) == (one, two)]:
            links[one], links[two] = _agreeing(sides[one], sides[two], links[one], links[two], later, step)
    if len(links) > 1:
        complete = crowded_first | np.all(
            [np.bincount(each["a"].to_numpy(), minlength=len(crowded_first)) > 0 for each in links.values()], axis=0
        )
        links = {name: each.filter(complete[each["a"].to_numpy()]) for name, each in links.items()}
    return Graph(plan.first, lots, links, {plan.first: crowded_first, **crowded}, bool(step.rule.match_on))


def _agreeing(
    one: Side, two: Side, to_one: pl.DataFrame, to_two: pl.DataFrame, checks: Sequence[Check], step: Step
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Applies the checks between two sources of which neither is the first."""
    sizes = to_one.group_by("a").len().join(to_two.group_by("a").len(), on="a")
    many = sizes.filter(pl.col("len").cast(pl.Int64) * pl.col("len_right") > PARTNERS)
    trios = to_one.join(many, on="a", how="anti").join(to_two, on="a").select(first="a", a="b", b="b_right")
    trios = passing(trios, one, two, checks, [], step.rule.group)
    kept = [
        pl.concat([trios.select(a="first", b=end).unique(), links.join(many, on="a", how="semi")])
        for end, links in (("a", to_one), ("b", to_two))
    ]
    return kept[0], kept[1]

"""Running the automatic passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from tables.matching import graph, stakes
from tables.matching.checks import as_side, keep_passing, side
from tables.matching.plan import Plan, Pool, Step
from tables.matching.threads import for_each

# Matches are checked a slice at a time, so that the sources never lie side by side in full.
SLICE = 100_000


@dataclass
class Matches:
    # group, pass, currency, tolerated. A group is numbered after its first row in the first source.
    groups: pl.DataFrame
    # For each source: group, row
    members: dict[str, pl.DataFrame]
    left_open: Pool


def pair_up(plan: Plan) -> Matches:
    pool = plan.pool()
    labels = pl.Schema({"group": pl.UInt32(), "pass": pl.UInt8(), "currency": pl.Categorical()})
    groups = [labels.to_frame().with_columns(tolerated=pl.lit(None, plan.money_type))]
    members = {name: [pl.DataFrame(schema={"group": pl.UInt32, "row": pl.UInt32})] for name in pool}
    for step in plan.steps:
        if not step.automatic or not all(rows.height for rows in pool.values()):
            continue
        for found in _matches(plan, step, pool):
            groups.append(_groups(plan, step, found).cast(groups[0].schema))
            for name in pool:
                taken = groups[-1].select("group", row=found[f"{name}/{'rows' if step.rule.group else 'row'}"])
                members[name].append(taken.explode("row") if step.rule.group else taken)
        pool = {name: plan.without(name, rows, pl.concat(members[name])["row"]) for name, rows in pool.items()}
    return Matches(pl.concat(groups), {name: pl.concat(each) for name, each in members.items()}, pool)


def _groups(plan: Plan, step: Step, found: pl.DataFrame) -> pl.DataFrame:
    currency = pl.lit("", pl.Categorical())
    for name in plan.currencies[:1]:
        currency = pl.lit(plan.frames[name]["currency"].gather(found[f"{name}/row"]))
    return found.select(
        (side(plan.first, "row") + 1).alias("group"),
        pl.lit(step.number, pl.UInt8).alias("pass"),
        currency.alias("currency"),
        stakes.tolerated(plan, step).alias("tolerated"),
    )


def _matches(plan: Plan, step: Step, pool: Pool) -> Iterator[pl.DataFrame]:
    """Frames with one line for each match, and each source's columns side by side."""
    keyed = {name: plan.keyed(step, rows) for name, rows in pool.items()}
    if step.rule.group:
        yield from _by_key(plan, step, {name: graph.summed(plan, step, name, rows) for name, rows in keyed.items()})
        return
    if step.rule.match_on:
        repeated = pl.concat(for_each(keyed, partial(plan.repeated_keys, step)).values()).unique().implode()
        contested = {name: rows["block"].is_in(repeated) for name, rows in keyed.items()}
        single = {
            name: rows.select(*{"row", *step.keys, *step.columns(name)}, block=pl.when(~contested[name]).then("block"))
            for name, rows in keyed.items()
        }
        yield from _by_key(plan, step, single)
        keyed = {name: rows.filter(contested[name]) for name, rows in keyed.items()}
    # The surest first: identical rows, then rows that agree exactly, then rows within their allowances.
    same_layout = len({frozenset(source.types) for source in plan.sources.values()}) == 1
    rounds = [(True, True)] * same_layout + [(True, False)]
    rounds += [(False, False)] * any(not check.exact for check in step.checks)
    for exact, by_mark in rounds:
        if not all(rows.height for rows in keyed.values()):
            return
        lots = graph.lots(plan, step, keyed, by_mark)
        found = _pair_off(plan, step, graph.link(plan, step, lots, step.checks + step.references, exact, by_mark))
        yield found
        keyed = {name: plan.without(name, rows, found[f"{name}/row"]) for name, rows in keyed.items()}


def _by_key(plan: Plan, step: Step, lines: Pool) -> Iterator[pl.DataFrame]:
    """Joins sources in which no block is repeated."""
    first, *others = (rows.lazy().select("block").with_row_index(f"#{name}") for name, rows in lines.items())
    for other in others:
        first = first.join(other, on="block")
    # Putting the matches in order afterwards takes a fraction of the time of a join that keeps its order.
    found = first.drop("block").collect()
    order = np.full(lines[plan.first].height, -1, np.int32)
    order[found[f"#{plan.first}"].to_numpy()] = np.arange(found.height, dtype=np.int32)
    found = found.rechunk()[order[order >= 0].view(np.uint32)]
    # Two different keys may share a block.
    same_key = [side(plan.first, key) == side(other, key) for other in plan.others for key in step.keys]
    sides = {name: as_side(name, rows.drop("block")).rechunk() for name, rows in lines.items()}
    for places in found.iter_slices(SLICE):
        joined = pl.concat([rows[places[f"#{name}"]] for name, rows in sides.items()], how="horizontal")
        joined = joined.filter(same_key)
        yield keep_passing(joined, step.checks + step.references, step.rule.group)


def _pair_off(plan: Plan, step: Step, linked: graph.Graph) -> pl.DataFrame:
    sets = linked.settled().select(pl.all().repeat_by("#n").explode(), pl.int_ranges("#n").explode().alias("#nth"))

    def paired(name: str) -> pl.DataFrame:
        lots = linked.lots[name]
        starts = lots["n"].cum_sum() - lots["n"]
        rows = lots["rows"].explode().gather(starts.gather(sets[name]) + sets["#nth"])
        return as_side(name, plan.frames[name].select("row", *step.columns(name))[rows])

    return pl.concat(for_each(linked.lots, paired).values(), how="horizontal")

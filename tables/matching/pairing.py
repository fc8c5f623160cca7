"""Running the automatic passes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tables.matching import graph, stakes
from tables.matching.checks import as_side, keep_passing, side
from tables.matching.plan import Plan, Pool, Step


@dataclass
class Matches:
    # group, pass, currency, tolerated
    groups: pl.DataFrame
    # For each source: group, row
    members: dict[str, pl.DataFrame]
    left_open: Pool


def pair_up(plan: Plan) -> Matches:
    pool = plan.pool()
    group = pl.Schema({"group": pl.UInt32})
    groups = [pl.DataFrame(schema={**group, "pass": pl.UInt8, "currency": pl.String, "tolerated": plan.money_type})]
    members = {name: [pl.DataFrame(schema={**group, "row": pl.UInt32})] for name in pool}
    for step in plan.steps:
        if not step.automatic or not all(rows.height for rows in pool.values()):
            continue
        for found in _matches(plan, step, pool):
            # A group is numbered after its first row in the first source.
            lead = side(plan.first, "rows").list.min() if step.rule.group else side(plan.first, "row")
            found = found.with_columns(group=lead + 1)
            currency = pl.lit("")
            if plan.currencies:
                rows = found[f"{plan.currencies[0]}/{'rows' if step.rule.group else 'row'}"]
                currency = pl.lit(
                    plan.frames[plan.currencies[0]]["currency"].gather(rows.list.first() if step.rule.group else rows)
                )
            groups.append(
                found.with_columns(
                    pl.lit(step.number, pl.UInt8).alias("pass"),
                    currency=currency,
                    tolerated=stakes.tolerated(plan, step),
                ).select(groups[0].columns)
            )
            for name in pool:
                taken = found.select("group", row=side(name, "rows" if step.rule.group else "row"))
                members[name].append(taken.explode("row") if step.rule.group else taken)
        pool = {name: _without(plan, name, rows, pl.concat(members[name])["row"]) for name, rows in pool.items()}
    return Matches(pl.concat(groups), {name: pl.concat(each) for name, each in members.items()}, pool)


def _without(plan: Plan, source: str, rows: pl.DataFrame, taken: pl.Series) -> pl.DataFrame:
    free = np.ones(plan.sources[source].height, bool)
    free[taken.to_numpy()] = False
    return rows.filter(free[rows["row"].to_numpy()])


def _matches(plan: Plan, step: Step, pool: Pool) -> Iterator[pl.DataFrame]:
    """Frames with one line for each match, and each source's columns side by side."""
    keyed = {name: plan.keyed(step, rows) for name, rows in pool.items()}
    if step.rule.group:
        yield _by_key(plan, step, {name: graph.summed(plan, step, name, rows) for name, rows in keyed.items()})
        return
    if step.rule.match_on:
        repeated = pl.concat([_repeated(rows["block"]) for rows in keyed.values()]).implode()
        contested = {name: rows["block"].is_in(repeated) for name, rows in keyed.items()}
        narrow = {name: rows.select(_columns(step, name)) for name, rows in keyed.items()}
        yield _by_key(plan, step, {name: rows.filter(~contested[name]) for name, rows in narrow.items()})
        keyed = {name: rows.filter(contested[name]) for name, rows in keyed.items()}
    # The surest first: identical rows, then rows that agree exactly, then rows within their allowances.
    rounds = [(True, True)] * _same_layout(plan) + [(True, False)]
    rounds += [(False, False)] * any(not check.exact for check in step.checks)
    for exact, by_mark in rounds:
        if not all(rows.height for rows in keyed.values()):
            return
        lots = {name: graph.lots(plan, step, name, rows, by_mark) for name, rows in keyed.items()}
        found = _pair_off(plan, step, graph.link(plan, step, lots, step.checks + step.references, exact, by_mark))
        yield found
        keyed = {name: _without(plan, name, rows, found[f"{name}/row"]) for name, rows in keyed.items()}


def _columns(step: Step, source: str) -> list[str]:
    return list(dict.fromkeys(["row", "block", *step.keys, *step.columns(source)]))


def _same_layout(plan: Plan) -> bool:
    return len({frozenset(source.types) for source in plan.sources.values()}) == 1


def _repeated(blocks: pl.Series) -> pl.Series:
    ordered = np.sort(blocks.to_numpy())
    return pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])


def _by_key(plan: Plan, step: Step, lines: Pool) -> pl.DataFrame:
    """Joins sources in which no key is repeated."""
    joined = as_side(plan.first, lines[plan.first]).lazy()
    for other in plan.others:
        theirs = as_side(other, lines[other]).lazy()
        joined = joined.join(theirs, left_on=f"{plan.first}/block", right_on=f"{other}/block")
        joined = joined.filter(side(plan.first, key) == side(other, key) for key in step.keys)
    kept = joined.drop(f"{name}/{key}" for name in lines for key in step.keys if key not in step.columns(name))
    return keep_passing(kept.collect(engine="streaming"), step.checks + step.references, step.rule.group)


def _pair_off(plan: Plan, step: Step, linked: graph.Graph) -> pl.DataFrame:
    sets = linked.settled().select(pl.all().repeat_by("#n").explode(), pl.int_ranges("#n").explode().alias("#nth"))
    sides = []
    for name, lots in linked.lots.items():
        starts = lots["n"].cum_sum() - lots["n"]
        rows = lots["rows"].explode().gather(starts.gather(sets[name]) + sets["#nth"])
        sides.append(as_side(name, plan.frames[name].select("row", *step.columns(name))[rows]))
    return pl.concat(sides, how="horizontal")

"""The matcher's entry point."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from studio.core.content.match import MatchRules
from tables.matching.exceptions import explain
from tables.matching.pairing import Matches, pair_up
from tables.matching.plan import Plan
from tables.matching.sources import Files, open_sources

STATES = ("matched", "open", "excluded")


def run_match(rules: MatchRules, files: Files, folder: str | Path) -> dict[str, Any]:
    """Matches the files, stores the result in `folder` for `MatchResult`, and returns its summary.

    Raises ValueError, with a sentence for the user, when the rules do not fit the data.
    """
    plan = Plan(rules, open_sources({name: files[name] for name in rules.sources}))
    matches = pair_up(plan)
    exceptions = explain(plan, matches)
    excluded = {name: frame.select("row", "excluded").drop_nulls() for name, frame in plan.frames.items()}
    states = {
        name: dict(zip(STATES, (matches.members[name], matches.left_open[name], excluded[name]), strict=True))
        for name in plan.sources
    }
    summary = {
        "matched_groups": matches.groups.height,
        "exception_count": exceptions.found.height,
        "sources": {
            name: {"rows": source.height, **{state: rows.height for state, rows in states[name].items()}}
            for name, source in plan.sources.items()
        },
        "passes": [(matches.groups["pass"] == step.number).sum() for step in plan.steps],
        "totals": [line for name in plan.priced for line in _totals(plan, name, states[name])],
        "causes": _plain(exceptions.found.group_by("reason", "currency").agg(_money("money"), count=pl.len())),
        "money": _headline(matches, exceptions.found) if plan.priced else [],
    }
    frames = {
        "groups": matches.groups.drop("currency").sort("group"),
        "exceptions": exceptions.found,
        "open": exceptions.members,
        "candidates": exceptions.candidates,
        **{f"matched-{index}": members for index, members in enumerate(matches.members.values())},
        **{f"excluded-{index}": rows for index, rows in enumerate(excluded.values())},
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.write_parquet(Path(folder, f"{name}.parquet"), compression="lz4")
    Path(folder, "summary.json").write_text(json.dumps(summary))
    return summary


def _money(column: str) -> pl.Expr:
    return pl.when(pl.col(column).count() > 0).then(pl.sum(column))


def _plain(frame: pl.DataFrame) -> list[dict[str, Any]]:
    ordered = frame.sort(pl.selectors.string())
    return [
        {name: f"{value:f}" if isinstance(value, Decimal) else value for name, value in line.items()}
        for line in ordered.iter_rows(named=True)
    ]


def _totals(plan: Plan, source: str, states: dict[str, pl.DataFrame]) -> list[dict[str, Any]]:
    """`total` is summed apart from the three states, so that their agreement proves something."""
    frame = plan.frames[source]
    state = pl.repeat(len(STATES), frame.height, dtype=pl.UInt8, eager=True)
    for index, rows in enumerate(states.values()):
        state.scatter(rows["row"].sort(), index)
    lines = frame.select("money", *["currency"] * (source in plan.currencies)).with_columns(state=state)
    sums = [pl.col("money").filter(pl.col("state") == index).sum().alias(name) for index, name in enumerate(STATES)]
    if source in plan.currencies:
        lines = lines.group_by("currency", "state").agg(pl.sum("money"))
        lines = lines.group_by("currency").agg(pl.sum("money").alias("total"), *sums)
    else:
        lines = lines.select(pl.lit("").alias("currency"), pl.sum("money").alias("total"), *sums)
    return [{"source": source, **line} for line in _plain(lines)]


def _headline(matches: Matches, exceptions: pl.DataFrame) -> list[dict[str, Any]]:
    at_stake = exceptions.group_by("currency").agg(at_stake=pl.sum("money"))
    tolerated = matches.groups.group_by("currency").agg(pl.sum("tolerated"))
    both = at_stake.join(tolerated, on="currency", how="full", coalesce=True)
    return _plain(both.with_columns(pl.col("at_stake", "tolerated").fill_null(0)))

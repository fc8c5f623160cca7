"""The matcher's entry point."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from documents.readers.cells import jsonable
from studio.core.content.match import MatchRules
from tables.matching.exceptions import explain
from tables.matching.figures import with_figures
from tables.matching.pairing import Matches, pair_up
from tables.matching.plan import Plan
from tables.matching.sources import Files, open_sources
from tables.matching.threads import for_each

STATES = ("matched", "open", "excluded")


def run_match(rules: MatchRules, files: Files, folder: str | Path) -> dict[str, Any]:
    """Matches the files, stores the result in `folder` for `MatchResult`, and returns its summary.

    Raises ValueError, with a sentence for the user, when the rules do not fit the data.
    """
    try:
        plan = Plan(rules, open_sources({name: files[name] for name in rules.sources}))
        matches = pair_up(plan)
        exceptions = explain(plan, matches)
    except (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError) as error:
        if "decimal" not in str(error).lower():
            raise
        raise ValueError("A number is too large to compare exactly. If it is a reference, read it as text.") from error
    states = {
        name: dict(zip(STATES, (matches.members[name], matches.left_open[name], plan.excluded[name]), strict=True))
        for name in plan.sources
    }
    totals = for_each(plan.priced, lambda name: _totals(plan, name, states[name]))
    summary = {
        "matched_groups": matches.groups.height,
        "exception_count": exceptions.found.height,
        "sources": {
            name: {"rows": source.height, **{state: rows.height for state, rows in states[name].items()}}
            for name, source in plan.sources.items()
        },
        "passes": [(matches.groups["pass"] == step.number).sum() for step in plan.steps],
        "totals": [line for lines in totals.values() for line in lines],
        "causes": _plain(exceptions.found.group_by("reason", "currency").agg(_money("money"), count=pl.len())),
        "money": _headline(matches, exceptions.found) if plan.priced else [],
    }
    frames = {
        "groups": matches.groups.drop("currency").sort("group"),
        "exceptions": exceptions.found,
        "open": with_figures(plan, exceptions.members),
        "candidates": exceptions.candidates,
        **{f"matched-{index}": members for index, members in enumerate(matches.members.values())},
        **{f"excluded-{index}": rows for index, rows in enumerate(plan.excluded.values())},
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for_each(frames, lambda name: frames[name].write_parquet(Path(folder, f"{name}.parquet"), compression="lz4"))
    Path(folder, "summary.json").write_text(json.dumps(summary))
    return summary


def _money(column: str) -> pl.Expr:
    return pl.when(pl.col(column).count() > 0).then(pl.sum(column))


def _plain(frame: pl.DataFrame) -> list[dict[str, Any]]:
    lines = frame.sort(pl.selectors.string()).iter_rows(named=True)
    return [{name: jsonable(value) for name, value in line.items()} for line in lines]


def _totals(plan: Plan, source: str, states: dict[str, pl.DataFrame]) -> list[dict[str, Any]]:
    """`total` is summed apart from the three states, so that their agreement proves something."""
    frame = plan.frames[source]
    amounts = frame.select("money", *["currency"] * (source in plan.currencies))

    def add_up(rows: pl.DataFrame, label: str) -> pl.DataFrame:
        total = pl.sum("money").alias(label)
        if source in plan.currencies:
            return rows.group_by("currency").agg(total)
        return rows.select(pl.lit("").alias("currency"), total)

    lines = add_up(amounts, "total")
    for state, rows in states.items():
        lines = lines.join(add_up(amounts[rows["row"]], state), on="currency", how="left")
    return [{"source": source, **line} for line in _plain(lines.with_columns(pl.col(STATES).fill_null(0)))]


def _headline(matches: Matches, exceptions: pl.DataFrame) -> list[dict[str, Any]]:
    at_stake = exceptions.group_by("currency").agg(at_stake=pl.sum("money"))
    tolerated = matches.groups.group_by("currency").agg(pl.sum("tolerated")).cast({"currency": pl.String})
    both = at_stake.join(tolerated, on="currency", how="full", coalesce=True)
    return _plain(both.with_columns(pl.col("at_stake", "tolerated").fill_null(0)))

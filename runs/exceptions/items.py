"""Exceptions, decisions and open items with their source rows, for the API, the pages and later steps."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl
from django.db.models import QuerySet

from runs.exceptions.standing import LEFT_OPEN, Standing, positions
from runs.models import Decision, Match

Item = dict[str, Any]
# The columns that a row gains when it is brought forward.
FIRST_PERIOD, EARLIER_NOTES = "carried_from", "carried_note"
ROWS_FOR_A_STEP = 100


def exception_items(standing: Standing, chosen: pl.DataFrame, max_rows: int | None = None) -> list[Item]:
    """The matcher's findings for some of `standing.exceptions`, with what the model and people made of them."""
    ids = chosen["id"].to_list()
    found = {each["id"]: each for each in standing.result.exceptions(0, len(ids), ids=ids, max_rows=max_rows)}
    reopened = [standing.reopened[id] for id in ids if id not in found]
    for each, shown in zip(
        reopened, standing.result.show([positions(d.rows) for d in reopened], max_rows), strict=True
    ):
        found[each.exception_id] = shown | {"differences": [], "candidates": []}
    rows = standing.rows.filter(pl.col("id").is_in(ids))
    made = {each.pk: each for each in with_people(standing.match).filter(pk__in=set(rows["decision"].drop_nulls()))}
    decisions, open_rows = defaultdict(list), dict(rows.filter(state="open").group_by("id").agg("row_id").rows())
    for id, decision in rows.select("id", "decision").drop_nulls().unique().sort("decision").iter_rows():
        decisions[id].append(decision_item(made[decision]))
    opinions = standing.match.opinions.filter(exception_id__in=ids)
    newest = {
        id: {"decision": decision, "reason": reason, "confidence": confidence}
        for id, decision, reason, confidence in opinions.values_list("exception_id", "decision", "reason", "confidence")
    }
    return [
        found[line["id"]]
        | line
        | {
            "opinion": newest.get(line["id"]),
            "unjudged": newest.get(line["id"], {}).get("decision", "unsure") == "unsure",
            "open_rows": open_rows.get(line["id"], []),
            "decisions": decisions[line["id"]],
        }
        for line in chosen.with_columns(pl.col("money").cast(pl.String)).iter_rows(named=True)
    ]


def with_people(match: Match) -> QuerySet[Decision]:
    return match.decisions.select_related("by", "undone_by").defer("figures")


def decision_item(decision: Decision) -> Item:
    return {
        "id": decision.pk,
        "exception": decision.exception_id,
        "decision": decision.kind,
        "row_ids": decision.rows,
        "money": decision.money or None,
        "currency": decision.currency,
        "note": decision.note,
        "by": decision.by.email,
        "at": decision.at.isoformat(),
        "undone_by": decision.undone_by and decision.undone_by.email,
        "undone_at": decision.undone_at and decision.undone_at.isoformat(),
    }


def decision_items(standing: Standing, limit: int) -> list[Item]:
    """The decisions in force, each with its rows."""
    decisions = list(with_people(standing.match).filter(undone_at=None)[:limit])
    shown = standing.result.show([positions(each.rows) for each in decisions], ROWS_FOR_A_STEP)
    return [decision_item(each) | {"rows": held["rows"]} for each, held in zip(decisions, shown, strict=True)]


def open_items(standing: Standing, limit: int | None = None, offset: int = 0) -> list[Item]:
    """One for each row that is undecided or carried forward, oldest first."""
    rows = standing.rows.filter(LEFT_OPEN).sort("date", "source", "row", nulls_last=True).slice(offset, limit)
    return row_items(standing, rows)


def row_items(standing: Standing, rows: pl.DataFrame) -> list[Item]:
    """Some of `standing.rows`, with their cells, ages and notes."""
    notes = dict(standing.match.decisions.filter(undone_at=None).exclude(note="").values_list("pk", "note"))
    items = []
    for line, (cells, place) in zip(
        rows.iter_rows(named=True), _cells(standing, rows["row_id"].to_list()), strict=True
    ):
        since = line["date"] or (cells.get(FIRST_PERIOD) and date.fromisoformat(cells[FIRST_PERIOD]))
        items.append(
            {
                "exception": line["id"],
                "row_id": line["row_id"],
                "source": line["source"],
                **place,
                "state": line["state"],
                "date": line["date"] and line["date"].isoformat(),
                "age_days": (standing.as_of - since).days if since else None,
                "amount": None if line["money"] is None else f"{line['money']:f}",
                "currency": line["currency"],
                "note": notes.get(line["decision"], ""),
                "earlier_notes": cells.get(EARLIER_NOTES) or "",
                "row": cells,
            }
        )
    return items


def _cells(standing: Standing, row_ids: Sequence[str]) -> list[tuple[Item, Item]]:
    (shown,) = standing.result.show([positions(row_ids)])
    found = {
        row_id: (cells, place)
        for source, ids in shown["row_ids"].items()
        for row_id, cells, place in zip(ids, shown["rows"][source], shown["lines"][source], strict=True)
    }
    return [found[each] for each in row_ids]

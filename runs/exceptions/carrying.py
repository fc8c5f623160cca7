"""Open items go through a table from one period into the next.

An item is one row for life: it records the period in which it was left open, and the one that cleared it. So any
period can be read back as it first stood, and writing a period twice gives the same rows.
"""

import calendar
import contextlib
import hashlib
import json
from collections import Counter, defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import polars as pl
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from documents.models import Document, Reading
from documents.storage import scratch_folder
from runs.actions.base import count_of
from runs.engine.lookup import filled
from runs.engine.plan import Plan
from runs.evidence.matches import Origin, Snapshot
from runs.exceptions.items import EARLIER_NOTES, FIRST_PERIOD, Item, open_items
from runs.exceptions.proof import Proof
from runs.exceptions.standing import Standing
from runs.models import LIVE, Match, Run
from studio.core.content.steps import MatchStep, ResolveStep
from studio.core.fields import json_text
from tables import storage, writes
from tables.columns import LINE, ColumnSpec
from tables.definitions import new_column
from tables.edits import delete_rows
from tables.frames import write_parquet
from tables.matching.sources import Part
from tables.models import Table

COLUMNS = {
    "account": "text",
    "source": "text",
    "date": "date",
    "amount": "decimal",
    "currency": "text",
    "note": "text",
    "age_days": "integer",
    "period": "date",
    "cleared_in": "date",
    "cells": "text",
    "types": "text",
    "item": "text",
}
ABOUT = "Items left open at sign-off. Each comes forward until a period clears it. The matcher reads its cells."
TYPES: dict[str, pl.DataType] = {
    "Date": pl.Date(),
    "Datetime": pl.Datetime("us"),
    "Boolean": pl.Boolean(),
    "Integer": pl.Int64(),
}
# Leaves room for a whole row, or for years of notes, in one cell of a table.
LONGEST_CELL, LONGEST_NOTES = 2000, 30_000


def bring_forward(
    run: Run, plan: Plan, step: MatchStep, origins: dict[str, list[Origin]]
) -> tuple[dict[str, list[Origin]], dict[str, Any]]:
    """The rows that earlier periods left open, by source, and the fields that put the Match in its period."""
    resolving = [s for s in plan.workflow.steps if isinstance(s, ResolveStep) and s.over == f"@{step.name}.exceptions"]
    carry = resolving[0].carry_forward if resolving else None
    if carry is None:
        return {}, {}
    period = _last_day(filled(carry.period, plan.values))
    account = " ".join(str(filled(carry.account, plan.values) or "").split())[:200]
    table = _table(run, carry.table)
    fields: dict[str, Any] = {"period": period, "account": account, "carry_table": table}
    if table is None:
        return {}, fields
    before = _same_book(Match(**fields)).filter(period__lt=period, run__trial=False)
    if not run.trial:
        _require_closed(before)
    last = before.filter(carried=True).order_by("period").last()
    fields["settled_before"] = last.settled if last else []
    earlier = (pl.col("period") < period) & (pl.col("cleared_in") >= period).fill_null(True)
    items = _items(table, account).filter(earlier).drop_nulls(["cells", "types"])
    if strays := set(items["source"]) - set(step.sources):
        raise ValueError(
            f"“{table.name}” holds open items of the source “{min(map(str, strays))}”, which this match lacks. "
            "Rename the source there, or use another table."
        )
    if last and last.period in set(items["period"]):
        _require_new_files(last, origins)
    brought = defaultdict(list)
    for (source, types), alike in items.partition_by("source", "types", as_dict=True).items():
        brought[source].append(Snapshot(f"table:{table.name}", _as_they_were(alike, types, period)))
    sums = items.group_by("source", pl.col("currency").fill_null(""), maintain_order=True)
    return dict(brought), fields | {
        "brought": sums.agg(count=pl.len(), money=pl.sum("amount").cast(pl.String)).to_dicts()
    }


class Closing:
    """What signing off writes to the table. It is worked out first, and made in the step's commit."""

    def __init__(self, standing: Standing, table_name: str) -> None:
        self.standing, self.match = standing, standing.match
        self.items, self.settled = open_items(standing), Proof(standing).settled()
        self.table = self.match.carry_table
        self.summary = f"Carry {count_of(len(self.items), 'open item')} forward in {table_name}"

    def commit(self) -> str:
        """Returns its effect, in words."""
        match = self.match
        if match.run.trial:
            return f"Not made, in a trial: {self.summary}"
        if self.table is None:
            raise ValueError("The table of open items has been deleted. Run the period again.")
        with storage.locked(self.table) as table:
            if later := superseded_by(match):
                return f"Left {table.name} as it is: the period to {later} already builds on it"
            kept = _items(table, match.account)
            fresh = self._fresh()
            gone = set(kept.filter(period=match.period)["item"]) - {row["item"] for row in fresh}
            delete_rows(table, keys=[{"item": item} for item in gone], run_id=match.run_id)
            if rows := fresh + self._updates(kept):
                writes.prepare(table, rows, "upsert").commit(run_id=match.run_id)
            _same_book(match).filter(period=match.period, carried=True).update(carried=False)
            Match.objects.filter(pk=match.pk).update(carried=True, settled=self.settled)
        return self.summary

    def _fresh(self) -> list[Item]:
        match, seen, rows = self.match, Counter[str](), []
        sources = self.standing.result.sources
        types = {
            (name, part.origin): json_text({column: _type_name(kind) for column, kind in part.types.items()})
            for name, source in sources.items()
            for part in reversed(source.parts)
        }
        for item in self.items:
            if _was_brought(item):
                continue
            cells = json_text({k: v[:LONGEST_CELL] if isinstance(v, str) else v for k, v in item["row"].items()})
            identity = json_text([match.account.casefold(), match.period, item["source"], cells])
            seen[identity] += 1
            rows.append(
                {name: item[name] for name in ("source", "date", "amount", "currency")}
                | {"account": match.account, "period": match.period, "cleared_in": None, "cells": cells}
                | {"age_days": item["age_days"] or 0, "note": self._notes("", item["note"])}
                | {"types": types[item["source"], item["origin"]]}
                | {"item": hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest()[:20]}
            )
        return rows

    def _updates(self, kept: pl.DataFrame) -> list[Item]:
        """Each item that was brought forward is either cleared or older."""
        period = self.match.period
        still_open = {item["line"]: item for item in self.items if _was_brought(item)}
        parts = [part for source in self.standing.result.sources.values() for part in source.parts]
        brought = [line for part in parts if _holds_brought(part) for line in part.read(LINE)]
        rows = []
        for old in kept.filter(pl.col(LINE).is_in(brought)).iter_rows(named=True):
            item = still_open.get(old[LINE])
            row = {"item": old["item"], "note": self._notes(old["note"], item["note"] if item else "")}
            if item is None:
                rows.append(row | {"cleared_in": period})
            else:
                cleared = None if old["cleared_in"] == period else old["cleared_in"]
                rows.append(row | {"cleared_in": cleared, "age_days": item["age_days"]})
        return rows

    def _notes(self, earlier: str | None, note: str) -> str:
        """One line for each period."""
        mark = f"{self.match.period}: "
        lines = [line for line in (earlier or "").splitlines() if not line.startswith(mark)]
        return "\n".join(lines + [mark + " ".join(note.split())] * bool(note))[-LONGEST_NOTES:]


def superseded_by(match: Match) -> date | None:
    """The later period that rests on an earlier closing of this one, so that closing it again must change nothing."""
    others = _same_book(match).exclude(pk=match.pk)
    if match.period is None or not others.filter(period=match.period, carried=True).exists():
        return None
    later = others.filter(Q(carried=True) | Q(run__status__in=LIVE, run__trial=False), period__gt=match.period)
    return later.order_by("period").values_list("period", flat=True).first()


def _same_book(match: Match) -> QuerySet[Match]:
    return Match.objects.filter(
        carry_table=match.carry_table_id, carry_table__isnull=False, account__iexact=match.account
    )


def _require_closed(earlier: QuerySet[Match]) -> None:
    waiting = earlier.filter(run__status__in=LIVE).exclude(period__in=earlier.filter(carried=True).values("period"))
    if first := waiting.first():
        raise ValueError(
            f"The period to {first.period} is not signed off, so its open items cannot come forward. "
            f"Sign off or cancel {first.run_id}, then run this period again."
        )


def _require_new_files(last: Match, origins: dict[str, list[Origin]]) -> None:
    """The same files under a later date would meet their own open items, and double them."""
    now = [each.document_id for held in origins.values() for each in held if isinstance(each, Reading)]
    then = [origin.removeprefix("doc:") for held in last.sources.values() for origin, _ in held]
    ours, theirs = (set(Document.objects.filter(pk__in=ids).values_list("sha256", flat=True)) for ids in (now, then))
    if ours and ours == theirs:
        raise ValueError(
            f"These files were signed off as the period to {last.period}. To run it again, give that date."
        )


def _last_day(period: Any) -> date:
    """A month, written 2026-03, ends on its last day."""
    text = str(period).strip()
    with contextlib.suppress(ValueError):
        if len(text) != len("2026-03"):
            return date.fromisoformat(text)
        first = date.fromisoformat(f"{text}-01")
        return first.replace(day=calendar.monthrange(first.year, first.month)[1])
    raise ValueError("To carry items forward, give the period as its last day, such as 2026-03-31.")


def _table(run: Run, name: str) -> Table | None:
    """Made on first use, except by a trial."""
    named = Table.objects.filter(org=run.org_id, name=name)
    if not named.exists() and not run.trial:
        fresh = Table(org_id=run.org_id, name=name, description=ABOUT, key=["item"])
        specs = [ColumnSpec.model_validate({"name": name, "type": kind}) for name, kind in COLUMNS.items()]
        fresh.columns = [new_column(fresh, spec) for spec in specs]
        with contextlib.suppress(IntegrityError), transaction.atomic():
            fresh.save()
    table = named.first()
    if table and (table.key != ["item"] or COLUMNS.items() - {(c.name, c.type) for c in table.fields.values()}):
        raise ValueError(f"“{name}” is not a table of open items. Give a new name, and the run makes the table.")
    return table


def _items(table: Table, account: str) -> pl.DataFrame:
    with scratch_folder() as folder:
        write_parquet(table, folder / "items.parquet")
        items = pl.read_parquet(folder / "items.parquet", memory_map=False)
    return items.filter(pl.col("account").fill_null("").str.to_lowercase() == account.lower())


def _as_they_were(items: pl.DataFrame, types: str, period: date) -> pl.DataFrame:
    """The items with their source's own columns again, and the notes of earlier periods."""
    try:
        rows = [json.loads(cells) for cells in items["cells"]]
        columns = [_typed(name, [row[name] for row in rows], kind) for name, kind in json.loads(types).items()]
    except (ValueError, KeyError, TypeError, AttributeError, pl.exceptions.PolarsError):
        raise ValueError("The cells of an open item have been edited into something that cannot be read.") from None
    notes = ["\n".join(_written_before(note or "", period)) or None for note in items["note"]]
    return pl.DataFrame(columns).with_columns(
        items["period"].cast(pl.String).alias(FIRST_PERIOD), pl.Series(EARLIER_NOTES, notes, pl.String), items[LINE]
    )


def _written_before(notes: str, period: date) -> list[str]:
    return [line for line in notes.splitlines() if not (line[10:11] == ":" and str(period) <= line[:10] < "9999")]


def _typed(name: str, values: list[Any], kind: str) -> pl.Series:
    if kind.startswith("Decimal"):
        return pl.Series(name, [v and Decimal(v) for v in values], pl.Decimal(38, int(kind.removeprefix("Decimal"))))
    if kind in ("Date", "Datetime"):
        return pl.Series(name, [v and datetime.fromisoformat(v) for v in values], pl.Datetime("us")).cast(TYPES[kind])
    return pl.Series(name, values, TYPES.get(kind, pl.String()))


def _type_name(kind: pl.DataType) -> str:
    return (
        f"Decimal{kind.scale}"
        if isinstance(kind, pl.Decimal)
        else "Integer"
        if kind.is_integer()
        else type(kind).__name__
    )


def _was_brought(item: Item) -> bool:
    return bool(item["origin"].startswith("table:") and item["row"].get(FIRST_PERIOD))


def _holds_brought(part: Part) -> bool:
    return part.origin.startswith("table:") and FIRST_PERIOD in part.types

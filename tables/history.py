"""Who changed which cells, and what they held before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from tables.columns import Column
from tables.models import HIDDEN, Change, PastRow, Revision, Row, Table


@dataclass
class Difference:
    change: Change
    row: int
    kind: str
    # {column, old, new}, under the names that the columns had then.
    cells: list[dict[str, Any]]


def changes_of(table: Table) -> QuerySet[Change]:
    return table.changes.exclude(state__in=HIDDEN).select_related("user").order_by("-version")


def of_change(change: Change, offset: int, limit: int) -> list[Difference]:
    past = PastRow.objects.filter(change=change).order_by("pk")
    found: list[Revision] = list(past[offset : offset + limit])
    start = 0 if found else max(offset - past.count(), 0)
    found += Row.objects.filter(change=change).order_by("pk")[start : start + limit - len(found)]
    for revision in found:
        revision.change = change
    earlier = revisions_of(change.table_id, [revision.number for revision in found if revision.revision > 1])
    return _differences(found, earlier)


def of_row(table: Table, number: int) -> list[Difference]:
    """Newest first."""
    every = revisions_of(table.pk, [number])
    return _differences(sorted(every, key=lambda revision: -revision.revision), every)


def revisions_of(table_id: int, numbers: Sequence[int]) -> list[Revision]:
    # A revision that moves to the history between the two reads is seen twice, rather than missed.
    found = {
        (revision.number, revision.revision): revision
        for rows in (Row.objects.all(), PastRow.objects.all())
        for revision in rows.filter(table_id=table_id, number__in=numbers)
        .exclude(change__state__in=HIDDEN)
        .select_related("change__user")
    }
    return list(found.values())


def _differences(revisions: Sequence[Revision], earlier: Sequence[Revision]) -> list[Difference]:
    before = {(revision.number, revision.revision + 1): revision for revision in earlier}
    return [_difference(before.get((revision.number, revision.revision)), revision) for revision in revisions]


def _difference(old: Revision | None, new: Revision) -> Difference:
    columns = _columns(new.change)
    # Converting a column gives it a new id, so its earlier value is found by name.
    earlier = _columns(old.change) if old and new.change.operation == "columns" else columns
    was, now = old.values(earlier) if old else {}, new.values(columns)
    return Difference(
        change=new.change,
        row=new.number,
        kind="added" if old is None else "deleted" if new.data is None else "changed",
        cells=[{"column": n, "old": was.get(n), "new": value} for n, value in now.items() if was.get(n) != value],
    )


def _columns(change: Change) -> list[Column]:
    return [Column.model_construct(**column) for column in change.columns]

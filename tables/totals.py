"""Exact sums. SQLite has no decimals, so a sum is taken over runs of nine digits, each far too short to overflow."""

from decimal import Decimal
from typing import Any

from django.db.models import BigIntegerField, Count, F, Func, QuerySet, Sum
from django.db.models.functions import Cast

from documents.query import Query
from tables.columns import Column
from tables.encoding import BIAS, EXACT, shown, shown_number
from tables.expressions import Cell, ordered
from tables.models import Row

BASE = 10**9
# Where each run of a stored number starts and how long it is, from the highest. The point is character 20.
RUNS = ((1, 10), (11, 9), (21, 9), (30, 9))
# Fetching this many groups costs less than a second pass to count them.
FEW_GROUPS = 5000


def totals(rows: QuerySet[Row], fields: dict[str, Column], query: Query) -> tuple[int, list[dict[str, Any]]]:
    """How many groups there are, and the page of them that was asked for."""
    grouped, summed = [fields[name] for name in query.group_by], [fields[name] for name in query.sum]
    sums = {f"{column.id}_{index}": run for column in summed for index, run in enumerate(_run_sums(column))}
    if grouped:
        groups = rows.values(**{f"by_{c.id}": Cell(c) for c in grouped}).annotate(rows=Count("*"), **sums)
        ordering = [*query.ordering(), *((name, False) for name in query.group_by)]
        keys = [(key, descending) for name, descending in ordering for key in _sort_keys(name, fields, query)]
        in_order = groups.alias(**{f"sort_{index}": key for index, (key, _) in enumerate(keys)}).order_by(
            *(ordered(F(f"sort_{index}"), descending) for index, (_, descending) in enumerate(keys))
        )
        found: list[Any] = list(in_order[query.offset : query.offset + FEW_GROUPS])
        count = query.offset + len(found) if 0 < len(found) < FEW_GROUPS else groups.order_by().count()
    else:
        count, found = 1, [rows.aggregate(rows=Count("*"), **sums)][query.offset :]
    return count, [
        {column.name: shown(group[f"by_{column.id}"], column) for column in grouped}
        | {query.count_name: group["rows"]}
        | {column.name: shown_number(_sum(group, column), column) for column in summed}
        for group in found[: query.limit]
    ]


def _run_sums(column: Column) -> list[Func]:
    """Only the highest can be negative. Constants are written out, so that the database sees repeats as one sum."""
    sums = []
    for start, length in RUNS if column.type == "decimal" else RUNS[:2]:
        bias = BIAS // BASE if start == 1 else 0
        digits = f"(CAST(substr(%(expressions)s || '{'0' * 18}', {start}, {length}) AS bigint) - {bias})"
        total = Cast(Sum(_whole(digits, Cell(column))), BigIntegerField())
        sums.append(_whole("coalesce(%(expressions)s, 0)", total))
    return sums


def _whole(template: str, expression: Any) -> Func:
    return Func(expression, template=template, output_field=BigIntegerField())


def _sort_keys(name: str, fields: dict[str, Column], query: Query) -> list[Any]:
    if name == query.count_name:
        return [F("rows")]
    if name not in query.sum:
        return [F(f"by_{fields[name].id}")]
    # Once each run has carried into the next, their order is the order of the sum.
    runs: list[Any] = _run_sums(fields[name])
    for index in range(len(runs) - 1, 0, -1):
        carry = _whole(f"(%(expressions)s / {BASE})", runs[index])
        runs[index - 1] += carry
        runs[index] -= _whole(f"(%(expressions)s * {BASE})", carry)
    return runs


def _sum(group: dict[str, Any], column: Column) -> Decimal:
    units = 0
    for index in range(len(RUNS)):
        units = units * BASE + group.get(f"{column.id}_{index}", 0)
    return EXACT.scaleb(Decimal(units), -18)

"""Filters, sorting, paging and totals. Cells compare as bytes, so every database gives the same answer."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.expressions import Func
from django.shortcuts import get_object_or_404

from documents.query import Condition, Query
from tables.columns import MAX_DIGITS, Column
from tables.encoding import stored_key, to_stored
from tables.expressions import Cell, Contains, WholeNumber, ordered
from tables.intake import to_plain
from tables.models import Row, Table
from tables.storage import live, span
from tables.totals import totals

MAX_SEARCH = 1000
# The whole number that gives the same answer, for each comparison.
ROUNDINGS = {"gt": math.floor, "lte": math.floor, "gte": math.ceil, "lt": math.ceil}


def run_query(table: Table, query: Query) -> dict[str, Any]:
    """Raises ValueError when the query does not suit the table."""
    if query.wants_totals:
        count, rows = totals(selected(table, query), table.fields, query)
    else:
        count, found = find_rows(table, query)
        fields = table.fields
        columns = [fields[name] for name in query.columns or fields]
        rows = [row.values(columns) for row in found]
    return {"count": count, "offset": query.offset, "rows": rows}


def row_of(table: Table, number: int) -> Row:
    return get_object_or_404(live(table), number=number)


def find_rows(table: Table, query: Query) -> tuple[int, list[Row]]:
    """How many rows pass the filter, and the page of them that was asked for."""
    rows, skip = selected(table, query), query.offset
    if not query.where and not query.sort:
        first, last, skip = span(table, query.offset, query.limit)
        rows = rows.filter(number__range=(first, last))
    page = list(rows[skip : skip + query.limit])
    if not query.where:
        return table.row_count, page
    reached_the_end = len(page) < query.limit and (page or not skip)
    return skip + len(page) if reached_the_end else rows.count(), page


def selected(table: Table, query: Query) -> QuerySet[Row]:
    """Every row that passes the filter, in order."""
    fields = table.fields
    query.check({name: column.type for name, column in fields.items()})
    conditions = [_stored(condition, fields[condition.column]) for condition in query.conditions()]
    rows = live(table, _keys(table, conditions))
    for name, operator, value in conditions:
        column = fields[name]
        cell = WholeNumber(column) if type(value) is int else Cell(column)
        rows = rows.alias(**{column.id: cell}).filter(_test(column, operator, value))
    ordering = [] if query.wants_totals else query.ordering()
    return rows.order_by(*(ordered(key, down) for name, down in ordering for key in _sort_keys(fields[name])), "number")


def _sort_keys(column: Column) -> list[Func]:
    return [WholeNumber(column), Cell(column)] if column.type == "text" else [Cell(column)]


def _stored(condition: Condition, column: Column) -> Condition:
    name, operator, value = condition
    if operator == "empty":
        return condition
    if operator == "contains":
        if column.numeric:
            raise ValueError(f"“{name}” holds numbers: compare it with eq, gt or lt instead of contains.")
        if len(str(value)) > MAX_SEARCH:
            raise ValueError(f"“contains” takes at most {MAX_SEARCH:,} characters.")
        return Condition(name, operator, str(value))
    if column.type == "text" and operator in ROUNDINGS and type(value) in (int, float, Decimal):
        return Condition(name, operator, ROUNDINGS[operator](min(max(value, -1), 10**MAX_DIGITS)))
    # A whole number may be compared with 2.5.
    kind = column.model_copy(update={"type": "decimal"}) if column.numeric else column
    try:
        plain = [to_plain(item, kind) for item in (value if operator == "in" else [value])]
    except ValueError as error:
        raise ValueError(f"The filter on “{name}”: {error}") from None
    stored = [to_stored(item, column) for item in plain if item is not None]
    if operator == "in":
        return Condition(name, operator, stored)
    if not stored and operator not in ("eq", "ne"):
        raise ValueError(f"“{operator}” on “{name}” needs a value.")
    return Condition(name, operator, stored[0]) if stored else Condition(name, "empty", operator == "eq")


def _keys(table: Table, conditions: Sequence[Condition]) -> list[str] | None:
    """The keys that the conditions confine the rows to, if they do."""
    wanted = {name: [value] if test == "eq" else value for name, test, value in conditions if test in ("eq", "in")}
    if not table.key or any(name not in wanted for name in table.key):
        return None
    keys: list[list[str]] = [[]]
    for name in table.key:
        if len(keys) * len(wanted[name]) > 5000:
            return None
        keys = [[*start, value] for start in keys for value in wanted[name]]
    return [stored_key(table.pk, cells) for cells in keys]


def _test(column: Column, operator: str, value: Any) -> Q:
    if operator == "contains":
        return Q(Contains(Cell(column), value))
    if operator == "ne":
        return ~Q(**{column.id: value}) | Q(**{f"{column.id}__isnull": True})
    lookup = {"eq": "exact", "empty": "isnull"}.get(operator, operator)
    return Q(**{f"{column.id}__{lookup}": value})

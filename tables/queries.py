"""Filters, sorting, paging and totals. Cells compare as bytes, so every database gives the same answer."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, Count, F, Lookup, OrderBy, Q, QuerySet, Sum, TextField
from django.db.models.expressions import Func
from django.db.models.functions import Cast, Substr
from django.shortcuts import get_object_or_404

from documents.query import Condition, Query
from tables.columns import MAX_DIGITS, Column
from tables.encoding import BIAS, EXACT, shown, shown_number, stored_key, to_stored
from tables.intake import to_plain
from tables.models import Row, Table
from tables.storage import live, span

MAX_SEARCH = 1000
# The whole number that gives the same answer, for each comparison.
ROUNDINGS = {"gt": math.floor, "lte": math.floor, "gte": math.ceil, "lt": math.ceil}
# A sum is taken over runs of digits, each far too short to overflow: (first position, length, power of ten).
LIMBS = ((1, 10, 9), (11, 9, 0), (21, 9, -9), (30, 9, -18))


class Cell(Func):
    """A column's stored value."""

    output_field = TextField()

    def __init__(self, column: Column) -> None:
        if connection.vendor == "postgresql":
            template = f"((%(expressions)s ->> '{column.id}') COLLATE \"C\")"
        else:
            template = f"json_extract(%(expressions)s, '$.{column.id}')"
        super().__init__(F("data"), template=template)


class WholeNumber(Func):
    """The value of text that is all digits. Identifiers are text, but 9 comes before 10."""

    output_field = BigIntegerField()

    def __init__(self, column: Column) -> None:
        digits = "%(expressions)s ~ '^[0-9]+$'"
        if connection.vendor == "sqlite":
            digits = "%(expressions)s NOT GLOB '*[^0-9]*'"
        fits = f"{digits} AND length(%(expressions)s) <= {MAX_DIGITS}"
        super().__init__(Cell(column), template=f"(CASE WHEN {fits} THEN CAST(%(expressions)s AS bigint) END)")


class Contains(Lookup[Any]):
    """Spells out both cases of each letter, because SQLite folds only ASCII and PostgreSQL follows its locale."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        cell, values = self.process_lhs(compiler, connection)
        glob = connection.vendor == "sqlite"
        pattern = "".join(_either_case(character, glob) for character in self.rhs)
        return (f"{cell} GLOB %s", [*values, f"*{pattern}*"]) if glob else (f"{cell} ~ %s", [*values, pattern])


def _either_case(character: str, glob: bool) -> str:
    cases = sorted({case for case in (character, character.lower(), character.upper()) if len(case) == 1})
    if len(cases) > 1 or (glob and character in "*?["):
        return f"[{''.join(cases)}]"
    return character if glob or character.isalnum() or not character.isascii() else f"\\{character}"


def run_query(table: Table, query: Query) -> dict[str, Any]:
    """Raises ValueError when the query does not suit the table."""
    if query.wants_totals:
        count, rows = _totals(table, query)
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
    return rows.order_by(*(_by(key, down) for name, down in ordering for key in _sort_keys(fields[name])), "number")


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


def _by(expression: Any, descending: bool) -> OrderBy:
    return OrderBy(expression, descending=descending, nulls_last=True)


def _totals(table: Table, query: Query) -> tuple[int, list[dict[str, Any]]]:
    rows, fields = selected(table, query).order_by(), table.fields
    grouped, summed = [fields[name] for name in query.group_by], [fields[name] for name in query.sum]
    parts: dict[str, Any] = {"rows": Count("*")}
    for column in summed:
        parts |= _sum_parts(column)
    if grouped:
        groups = rows.values(**{f"by_{column.id}": Cell(column) for column in grouped}).annotate(**parts)
        count, page = _page_of_groups(groups, query, fields)
    else:
        count, page = 1, [rows.aggregate(**parts)][query.offset :]
    return count, [
        {column.name: shown(group[f"by_{column.id}"], column) for column in grouped}
        | {query.count_name: group["rows"]}
        | {column.name: shown_number(_sum(group, column), column) for column in summed}
        for group in page
    ]


def _page_of_groups(groups: QuerySet[Any, Any], query: Query, fields: dict[str, Column]) -> tuple[int, list[Any]]:
    aliases = {name: f"by_{fields[name].id}" for name in query.group_by} | {query.count_name: "rows"}
    ordering = [*query.ordering(), *((name, False) for name in query.group_by)]
    if all(name in aliases for name, _ in ordering):
        groups = groups.order_by(*(_by(F(aliases[name]), descending) for name, descending in ordering))
        page = list(groups[query.offset : query.offset + query.limit])
        return len(page) if not query.offset and len(page) < query.limit else groups.count(), page
    # A sum exists only once its limbs are put together, which happens here.
    every = list(groups)
    for name, descending in reversed(ordering):
        values = [group[aliases[name]] if name in aliases else _sum(group, fields[name]) for group in every]
        filled = sorted((i for i, v in enumerate(values) if v is not None), key=values.__getitem__, reverse=descending)
        every = [every[i] for i in filled] + [group for group, v in zip(every, values, strict=True) if v is None]
    return len(every), every[query.offset : query.offset + query.limit]


def _sum_parts(column: Column) -> dict[str, Any]:
    padded = Func(Cell(column), template=f"(%(expressions)s || '{'0' * 18}')", output_field=TextField())
    return {f"{column.id}_filled": Count(Cell(column))} | {
        f"{column.id}_{start}": Sum(Cast(Substr(padded, start, length), BigIntegerField()))
        for start, length, _ in (LIMBS if column.type == "decimal" else LIMBS[:2])
    }


def _sum(group: dict[str, Any], column: Column) -> Decimal:
    units = sum(int(group.get(f"{column.id}_{start}") or 0) * 10 ** (power + 18) for start, _, power in LIMBS)
    return EXACT.scaleb(Decimal(units - group[f"{column.id}_filled"] * BIAS * 10**18), -18)

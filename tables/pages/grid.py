"""A table's rows: filtered, sorted, paged and exported."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.html import format_html_join

from documents.query import Query
from studio.core.errors import sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.formats import number
from studio.core.pages.pagination import Page, paginate
from studio.core.text import storable
from tables import exports
from tables.columns import Column
from tables.definitions import table_of
from tables.models import Row, Table
from tables.pages.slices import Slices
from tables.queries import find_rows, run_query

TESTS = {
    "eq": "is",
    "ne": "is not",
    "contains": "contains",
    "gt": "is more than",
    "gte": "is at least",
    "lt": "is less than",
    "lte": "is at most",
    "empty": "is empty",
    "filled": "is not empty",
}


class Filter(NamedTuple):
    column: str
    test: str
    value: str


def _filters(request: PageRequest) -> list[Filter]:
    parts = (storable(request.GET.getlist(name)) for name in Filter._fields)
    asked = [Filter(*part) for part in zip(*parts, strict=False)]
    return [found for found in asked if found.value or found.test in ("empty", "filled")]


def _query(request: PageRequest) -> Query:
    where: dict[str, dict[str, Any]] = {}
    for column, test, value in _filters(request):
        condition = {"empty": test == "empty"} if test in ("empty", "filled") else {test: value}
        if condition.keys() & where.setdefault(column, {}).keys():
            raise ValueError(f"“{column}” has the same kind of filter twice. Clear the value of one.")
        where[column] |= condition
    return Query(where=where, sort=[name for name in request.GET.getlist("sort") if name])


def cell_text(value: Any, column: Column) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "Yes", False: "No"}[value]
    if column.type == "decimal":
        return number(value)
    return str(value).replace("T", " ") if column.type == "datetime" else str(value)


def lines(table: Table, rows: Iterable[Row]) -> Iterator[dict[str, Any]]:
    """Cells are joined here, several times faster than by a template's loop."""
    columns, url = list(table.fields.values()), table.get_absolute_url()
    for row in rows:
        values = row.values(columns)
        cells = (("num" if column.numeric else "", cell_text(values[column.name], column)) for column in columns)
        html = format_html_join("", '<td class="{}">{}</td>', cells)
        yield {"number": str(row.number), "url": f"{url}/rows/{row.number}", "cells": html}


@requires("view")
def table(request: PageRequest, name: str) -> HttpResponse:
    table = table_of(request.member, name)
    columns, sort = list(table.fields.values()), request.GET.get("sort", "")
    context: dict[str, Any] = {
        "table": table,
        "filters": [*_filters(request), Filter((table.key or [columns[0].name])[0], "eq", "")],
        "tests": TESTS,
        "can_edit": request.member.can["edit"],
        "headings": [_heading(column, sort) for column in columns],
        "sums": [column.name for column in columns if column.numeric],
    }
    try:
        query = _query(request)
        page = _page(request, table, query)
        context |= {"page": page, "lines": list(lines(table, page))}
        if request.GET.get("totals") and context["sums"]:
            sums = run_query(table, Query(where=query.where, sum=context["sums"]))["rows"][0]
            context["totals"] = [number(sums[column.name]) if column.numeric else "" for column in columns]
    except ValueError as error:
        context["problem"] = sentence(error)
    return render(request, "tables/grid.html", context, status=422 if "problem" in context else 200)


def _page(request: PageRequest, table: Table, query: Query) -> Page[Row]:
    count = 0

    def fetch(offset: int, limit: int) -> list[Row]:
        nonlocal count
        count, rows = find_rows(table, query.model_copy(update={"offset": offset, "limit": limit}))
        return rows

    rows: Any = Slices(fetch)
    page: Page[Row] = paginate(request, rows)
    page.total = count
    return page


def _heading(column: Column, sort: str) -> dict[str, Any]:
    order = {column.name: "ascending", f"-{column.name}": "descending"}.get(sort, "")
    following = {"": column.name, "ascending": f"-{column.name}", "descending": None}[order]
    return {"column": column, "order": order, "next": following}


@requires("view")
def export(request: PageRequest, name: str, format: exports.Format) -> HttpResponseBase:
    table = table_of(request.member, name)
    try:
        return exports.download(table, _query(request), format)
    except ValueError as error:
        messages.error(request, sentence(error))
        return redirect(table)

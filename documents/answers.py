"""Answers a query from a reading's Parquet file. No Django, so that a child process can do it."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from documents.query import Condition, Query
from documents.readers.cells import jsonable, parse_cell
from documents.readers.grid import LINE

COMPARISONS: dict[str, Callable[[pl.Expr, Any], pl.Expr]] = {
    "eq": operator.eq,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
EXCERPT_CHARACTERS = 300
EXCERPTS_A_PAGE = 5
# As wide as any column, so that a comparison rounds neither side.
WIDE = pl.Decimal(38, 18)


class DocumentQuery(Query):
    search: str = ""

    @property
    def is_plain_page(self) -> bool:
        return not (self.where or self.search.strip() or self.sort or self.wants_totals)


def answer_rows(path: Path, types: dict[str, str], count: int, query: DocumentQuery, lines: bool) -> dict[str, Any]:
    rows, offset = pl.scan_parquet(path, glob=False), query.offset
    tests = [_test(condition, types[condition.column]) for condition in query.conditions()]
    if search := query.search.strip():
        # Spelling out a million numbers and dates is slow, and no word can be found among them.
        is_figure = re.fullmatch(r"[-\d.: ]+", search)
        searched = [name for name, type in types.items() if is_figure or type in ("text", "boolean")]
        tests.append(pl.any_horizontal(False, *(_contains(pl.col(name), search) for name in searched)))
    if query.wants_totals:
        totals = _totals(rows.filter(True, *tests), query).collect()
        rows, count = totals.lazy(), len(totals)
    elif tests:
        found = rows.filter(tests).select(LINE).collect()[LINE]
        count = len(found)
        if not query.sort:
            # The page's lines are known now, so the tests need not read every row again.
            tests, offset = [_is_among(found.slice(offset, query.limit))], 0
        rows = rows.filter(tests)
    if ordering := query.ordering():
        keys = [(key, down) for name, down in ordering for key in _sort_keys(name, types.get(name))]
        keys += [(pl.col(name), False) for name in (query.group_by if query.wants_totals else [LINE])]
        rows = rows.sort([key for key, _ in keys], descending=[down for _, down in keys], nulls_last=True)
    if not query.wants_totals:
        rows = rows.select(*(query.columns or types), *([LINE] if lines else []))
    page = rows.slice(offset, query.limit).collect().to_dicts()
    return {"count": count, "offset": query.offset, "rows": [{k: jsonable(v) for k, v in row.items()} for row in page]}


def answer_pages(path: Path, query: DocumentQuery) -> dict[str, Any]:
    """Whole pages, or with a search the text around each hit."""
    pages = pl.scan_parquet(path, glob=False).select("page", "text")
    if conditions := query.conditions():
        pages = pages.filter(_test(test, "integer" if test.column == "page" else "text") for test in conditions)
    if search := query.search.strip():
        pages = pages.filter(_contains(pl.col("text"), search))
    found = pages.slice(query.offset, query.limit).collect().to_dicts()
    if search:
        found = [page | {"text": _excerpts(page["text"], search)} for page in found]
    return {"count": pages.select(pl.len()).collect().item(), "offset": query.offset, "pages": found}


def _is_among(lines: pl.Series) -> pl.Expr:
    # By the range, polars skips whole row groups.
    return pl.col(LINE).is_between(lines.min() or 0, lines.max() or 0) & pl.col(LINE).is_in(lines.implode())


def _pattern(search: str) -> str:
    # In a PDF, a line may break between any two words.
    return "(?i)" + r"\s+".join(pl.escape_regex(word) for word in search[:200].split())


def _contains(column: pl.Expr, search: str) -> pl.Expr:
    return column.cast(pl.String).str.contains(_pattern(search))


def _excerpts(text: str, search: str) -> str:
    spans: list[list[int]] = []
    for hit in re.finditer(_pattern(search), text):
        start, end = max(0, hit.start() - EXCERPT_CHARACTERS), hit.end() + EXCERPT_CHARACTERS
        if spans and start <= spans[-1][1]:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return " … ".join(text[start:end] for start, end in spans[:EXCERPTS_A_PAGE]) or text


def _test(condition: Condition, type: str) -> pl.Expr:
    column = pl.col(condition.column)
    if condition.operator == "empty":
        return column.is_null() if condition.value else column.is_not_null()
    if condition.operator == "contains":
        return _contains(column, str(condition.value))
    given = condition.value if condition.operator == "in" else [condition.value]
    try:
        values = [parse_cell(value, "decimal" if type == "integer" else type) for value in given]
    except ValueError as error:
        raise ValueError(f"In the filter on “{condition.column}”: {error}") from None
    is_range = condition.operator not in ("in", "eq", "ne")
    if type == "text" and is_range and isinstance(condition.value, int | float | Decimal):
        # Identifiers are text, but “above 9” includes 10.
        type, values = "decimal", [parse_cell(condition.value, "decimal")]
    literals = pl.Series(values)
    if type in ("integer", "decimal"):
        column, literals = column.cast(WIDE, strict=False), literals.cast(WIDE, strict=False)
    if is_range:
        return COMPARISONS[condition.operator](column, literals[0]) if values[0] is not None else pl.lit(False)
    if condition.operator == "eq" and values[0] is not None:
        # In this form, polars skips the row groups whose range rules the value out.
        return COMPARISONS["eq"](column, literals[0])
    among: pl.Expr = (
        column.is_in(literals.drop_nulls().implode()) if any(v is not None for v in values) else pl.lit(False)
    )
    among = among.fill_null(False) | (column.is_null() & pl.lit(None in values))
    return ~among if condition.operator == "ne" else among


def _sort_keys(name: str, type: str | None) -> list[pl.Expr]:
    # Identifiers are text, but 9 comes before 10.
    return [pl.col(name).cast(pl.Int64, strict=False), pl.col(name)] if type == "text" else [pl.col(name)]


def _totals(rows: pl.LazyFrame, query: DocumentQuery) -> pl.LazyFrame:
    schema = rows.collect_schema()
    # Int64 would wrap around without a word.
    sums = [(pl.col(n).cast(pl.Int128) if schema[n] == pl.Int64 else pl.col(n)).sum() for n in query.sum]
    figures = [pl.len().alias(query.count_name), *sums]
    if not query.group_by:
        return rows.select(figures)
    return rows.group_by(query.group_by).agg(figures).sort(query.group_by, nulls_last=True)

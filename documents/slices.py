"""The part of a document that a page, the API or a model asks for."""

from typing import Any

import polars as pl

from documents.answers import DocumentQuery, answer_pages, answer_rows
from documents.models import Reading
from studio.core.jobs.pool import run_heavy

__all__ = ["DocumentQuery", "full_text", "read_slice"]

# Above this, filters, sorts and totals run in a child process.
LIGHT_CELLS = 2_000_000
DEFAULT_PAGES = 5


def read_slice(reading: Reading, query: DocumentQuery, *, lines: bool = False) -> dict[str, Any]:
    """`{count, offset, rows}`, or for text `{count, offset, pages}`. `lines` adds each row's `__line__`."""
    query.check(reading.types)
    if reading.kind == "text":
        if query.wants_totals:
            raise ValueError("This document is text, so it has no totals. Use search, or offset and limit.")
        if "limit" not in query.model_fields_set and not query.search:
            query = query.model_copy(update={"limit": DEFAULT_PAGES})
        return answer_pages(reading.local_path(), query)
    work = (reading.local_path(), reading.types, reading.row_count, query, lines)
    if query.is_plain_page or reading.row_count * len(reading.columns) <= LIGHT_CELLS:
        return answer_rows(*work)
    return run_heavy(answer_rows, *work)


def full_text(reading: Reading, max_chars: int) -> str:
    """All of it: rows as CSV, text with its page numbers."""
    too_long = ValueError(
        f"“{reading.document.name}” ({reading.extent}) is longer than the {max_chars:,} characters that "
        "fit. Name it by its bare id, and let the agent use read_document or the matcher."
    )
    if reading.row_count * len(reading.columns) > max_chars:
        raise too_long
    rows = reading.frame().select(*reading.types)
    if rows.select(pl.sum_horizontal(pl.all().cast(pl.String).str.len_chars().sum())).collect().item() > max_chars:
        raise too_long
    if reading.kind == "text":
        text = "\n\n".join(f"[Page {number}]\n{page}" for number, page in rows.collect().rows())
    else:
        text = rows.collect().write_csv(datetime_format="%Y-%m-%dT%H:%M:%S%.f").rstrip("\n")
    if len(text) > max_chars:
        raise too_long
    return text

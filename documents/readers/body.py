"""Tells the rows of a table from the titles, totals and notes around and between them."""

from dataclasses import dataclass, field

import polars as pl

from documents.readers.grid import LINE, WIDTH, Grid
from documents.readers.header import Header, numbered
from documents.readers.options import Question, ReadOptions, ask
from documents.readers.sieve import Sieve

REASON = "__reason__"


@dataclass
class Body:
    rows: pl.DataFrame
    # The lines left out, each with its cells and REASON.
    skipped: pl.DataFrame
    questions: list[Question] = field(default_factory=list)


def find_body(grid: Grid, header: Header, options: ReadOptions) -> Body:
    line = pl.col(LINE)
    kept, dropped = ([number for number, wish in options.lines.items() if wish == verb] for verb in ("keep", "skip"))
    reason = (
        pl.when(pl.all_horizontal(pl.col(grid.positions).is_null()))
        .then(pl.lit("Blank line."))
        .when(line.is_in(kept) & (line != header.line if header.cells else True))
        .then(None)
        .when(line <= header.line)
        .then(pl.lit("A title or note above the table."))
        .when(line > (options.last_row or 2**31))
        .then(pl.lit("Below the end of the table."))
        .when(line.is_in(dropped))
        .then(pl.lit("Left out by a correction."))
    )
    rows, skipped = _set_aside(grid.cells, reason)
    body = Body(rows, skipped.filter(line != header.line) if header.cells else skipped)
    if grid.names is None and len(rows):
        sieve = Sieve(rows, header, set(kept), set(skipped[LINE]), options.last_row is not None)
        sieve.run()
        body.questions += sieve.questions[:5]
        if sieve.reasons:
            body.rows, more = _set_aside(rows, line.replace_strict(sieve.reasons, default=None))
            body.rows = _with_continuations(body.rows, sieve.continuations)
            body.skipped = pl.concat([body.skipped, more])
        _check_widths(body, header, options)
    return body


def _set_aside(cells: pl.DataFrame, reason: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    marked = cells.with_columns(reason.alias(REASON))
    skipped = marked.filter(pl.col(REASON).is_not_null())
    # Slicing copies nothing, and usually only the first lines go.
    if marked[REASON].head(len(skipped)).null_count() == 0:
        return cells.slice(len(skipped)), skipped
    return cells.filter(marked[REASON].is_null()), skipped


def _with_continuations(rows: pl.DataFrame, continuations: dict[int, dict[int, str]]) -> pl.DataFrame:
    for place, texts in continuations.items():
        parts = [pl.col(str(place)), pl.col(LINE).replace_strict(texts, default=None)]
        rows = rows.with_columns(pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None))
    return rows


def _check_widths(body: Body, header: Header, options: ReadOptions) -> None:
    """An unquoted separator moves the rest of its line to the right, and an amount into the wrong column."""
    if WIDTH not in body.rows.columns or not len(body.rows):
        return
    usual = min(body.rows[WIDTH].mode()) if not header.width else header.width
    beyond = [pl.col(name).is_not_null() for name in body.rows.select(pl.col(pl.String)).columns[usual:]]
    if not beyond:
        return
    # Some exports end every row, but not the header, with a separator.
    padded = min(body.rows[WIDTH])
    long = (pl.any_horizontal(beyond) | (pl.col(WIDTH) > max(usual, padded))) & ~pl.col(LINE).is_in(list(options.lines))
    found = body.rows.filter(long)
    if options.long_rows == "skip":
        body.rows, more = _set_aside(body.rows, pl.when(long).then(pl.lit("It has more values than the table.")))
        body.skipped = pl.concat([body.skipped, more])
    elif not options.long_rows and (odd := [(n, row) for n, row in numbered(found.head(50)) if any(row[usual - 1 :])]):
        question = (
            f"Line {odd[0][0]} has {found.filter(pl.col(LINE) == odd[0][0])[WIDTH][0]} values, but the table has "
            f"{usual} columns. A separator inside a value may have split it, so that what follows is in the wrong "
            f"column. What should happen to such lines ({len(found):,} in all)?"
        )
        choices = {"Keep them as they are split": {"long_rows": "keep"}, "Leave them out": {"long_rows": "skip"}}
        body.questions.append(ask(question, choices))

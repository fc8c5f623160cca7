"""Tells the rows of a table from the titles, totals and notes around and between them."""

import re
from dataclasses import dataclass, field

import polars as pl

from documents.readers.grid import LINE, WIDTH, Grid, Row
from documents.readers.header import Header, numbered
from documents.readers.options import Question, ReadOptions, ask, ask_about_line
from documents.readers.sieve import CONTROL, Sieve

REASON = "__reason__"
CENTS = r"^\W*[0-9][0-9.,]*[.,][0-9]{2}\W*$"


@dataclass
class Body:
    rows: pl.DataFrame
    # The lines left out, each with its cells and REASON.
    skipped: pl.DataFrame
    questions: list[Question] = field(default_factory=list)

    def leave_out(self, reason: pl.Expr) -> None:
        self.rows, more = _set_aside(self.rows, reason)
        self.skipped = pl.concat([self.skipped, more])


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
        .when(line.is_in(grid.asides))
        .then(pl.lit("A title, note or ruled line."))
    )
    rows, skipped = _set_aside(grid.cells, reason)
    body = Body(rows, skipped.filter(line != header.line) if header.cells else skipped)
    if grid.names is None and len(rows):
        sieve = Sieve(rows, header, set(skipped[LINE]))
        sieve.run(set(kept))
        body.questions += sieve.questions[:5]
        if sieve.reasons:
            body.leave_out(line.replace_strict(sieve.reasons, default=None))
            body.rows = _with_continuations(body.rows, sieve.continuations)
        if WIDTH in rows.columns and len(body.rows):
            _check_ends(body, grid, header, set(kept))
            _check_widths(body, header, options)
            _check_short_lines(body, header, set(kept))
    return body


def _set_aside(cells: pl.DataFrame, reason: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    skipped = cells.lazy().with_columns(reason.alias(REASON)).drop_nulls(REASON).collect()
    # Slicing copies nothing, and usually only the first lines go.
    if cells[LINE].head(len(skipped)).equals(skipped[LINE]):
        return cells.slice(len(skipped)), skipped
    return cells.filter(~pl.col(LINE).is_in(skipped[LINE].implode())), skipped


def _with_continuations(rows: pl.DataFrame, continuations: dict[int, dict[int, str]]) -> pl.DataFrame:
    for place, texts in continuations.items():
        parts = [pl.col(str(place)), pl.col(LINE).replace_strict(texts, default=None)]
        rows = rows.with_columns(pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None))
    return rows


def _check_ends(body: Body, grid: Grid, header: Header, kept: set[int]) -> None:
    """A first or last line that is shorter than all the others is a control record, or was cut off."""
    middle = body.rows.slice(1, max(len(body.rows) - 2, 0)) if len(body.rows) > 2 else body.rows.head(1)
    width = middle[WIDTH].min()
    ends = body.rows[sorted({0, len(body.rows) - 1})]
    for line, row in numbered(ends.filter((pl.col(WIDTH) < width) & ~pl.col(LINE).is_in(kept))):
        marks = middle["0"].unique().to_list()
        if not header.cells and len(middle) > 1 and len(marks) == 1 and marks[0] not in (None, row[0]):
            reason = pl.when(pl.col(LINE) == line).then(pl.lit(CONTROL))
            body.leave_out(reason)
        elif grid.is_unfinished and line == grid.cells[LINE][-1] and _lacks_cells(row, middle):
            body.questions.append(ask_about_line(line, row, "stops short, so the file may have been cut off"))


def _lacks_cells(row: Row, others: pl.DataFrame) -> bool:
    return any(not cell and not others[str(place)].has_nulls() for place, cell in enumerate(row))


def _check_short_lines(body: Body, header: Header, kept: set[int]) -> None:
    """A missing separator moves the rest of its line to the left, and an amount into a column that has no others."""
    end = str((header.width or 0) - 1)
    if end not in body.rows.columns or not 0 < 2 * body.rows[end].null_count() < len(body.rows):
        return
    short, full = body.rows.filter(pl.col(end).is_null()), body.rows.head(5000).drop_nulls(end)
    priced = {cells.name for cells in full.select(pl.col(pl.String).str.contains(CENTS)) if cells.any()}
    for line, row in numbered(short.filter(~pl.col(LINE).is_in(kept)).head(100)):
        place, last = [(place, cell) for place, cell in enumerate(row) if cell][-1]
        lacks_amount = any(str(later) in priced for later in header.shape.usual if later > place)
        if lacks_amount and re.search(CENTS, last) and place in header.shape.usual and str(place) not in priced:
            doubt = "has too few values, so its amount seems to be in the wrong column"
            body.questions.append(ask_about_line(line, row, doubt))
            return


def _check_widths(body: Body, header: Header, options: ReadOptions) -> None:
    """An unquoted separator moves the rest of its line to the right, and an amount into the wrong column."""
    widths = body.rows[WIDTH].value_counts().sort("count", WIDTH, descending=[True, False])[WIDTH]
    usual = header.width or widths[0]
    if max(widths) <= usual or options.long_rows == "keep":
        return
    texts = body.rows.select(pl.col(pl.String)).columns
    # Some exports end every row, but not the header, with a separator.
    spills = pl.any_horizontal(pl.col(texts[usual:]).is_not_null())
    shifts = (pl.col(WIDTH) > max(usual, min(widths))) & pl.col(texts[usual - 1]).is_not_null()
    if len(widths) > 1 and usual - 1 in header.shape.usual:
        shifts = pl.lit(False)
    long = (spills | shifts) & ~pl.col(LINE).is_in(list(options.lines))
    found = body.rows.filter(long)
    # Where every row has the same extra words, a heading is missing. Extra digits may be the cents of an amount.
    if not len(found) or (len(widths) == 1 < len(found) and not found[texts[usual]].str.contains(r"^\W*\d").any()):
        return
    if options.long_rows == "skip":
        body.leave_out(pl.when(long).then(pl.lit("It has more values than the table has columns.")))
        return
    question = (
        f"Line {found[LINE][0]} has {found[WIDTH][0]} values, but the table has {usual} columns. A separator inside a "
        "value may have split it, so that what follows is in the wrong column. It is best to export the file again. "
        f"What should happen to such lines ({len(found):,} in all)?"
    )
    choices = {"Keep them as they are split": {"long_rows": "keep"}, "Leave them out": {"long_rows": "skip"}}
    body.questions.append(ask(question, choices))

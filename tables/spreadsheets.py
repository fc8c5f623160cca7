"""Frames as workbooks and CSV files in which text stays text and amounts are numbers. No Django."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import polars as pl
import xlsxwriter

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
# A spreadsheet keeps 15 digits of a number, and its calendar is wrong before March 1900.
EXACT_DIGITS = 15
FIRST_DAY = date(1900, 3, 1).toordinal()
FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
PLAIN_NUMBER = r"^[+-]?\d[\d.,]*$"

Frame = pl.DataFrame | pl.LazyFrame
Target = Path | str | IO[bytes]


def write_csv(frame: Frame, target: Target) -> None:
    """UTF-8 with a byte-order mark, for Excel. Text that would be run as a formula gets an apostrophe in front."""
    rows = frame.lazy()
    schema = rows.collect_schema()
    names = pl.DataFrame({"name": schema.names()}).select(_inert(pl.col("name"))).to_series()
    cells = [
        (_inert(pl.nth(index).cast(pl.String)) if _is_text(kind) else pl.nth(index)).alias(name)
        for index, (name, kind) in enumerate(zip(names, schema.dtypes(), strict=True))
    ]
    rows.select(cells).sink_csv(
        target, include_bom=True, line_terminator="\r\n", datetime_format="%Y-%m-%d %H:%M:%S%.f"
    )


def _is_text(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Categorical, pl.Enum)


def _inert(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(FORMULA_START) & ~text.str.contains(PLAIN_NUMBER)
    return pl.when(risky).then("'" + text).otherwise(text)


def write_xlsx(sheets: Mapping[str, Frame], target: Target) -> None:
    """A frame with more rows than a sheet holds carries on in `NAME 2`. A number too long to stay exact is text."""
    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    with xlsxwriter.Workbook(target, options) as book:
        for name, frame in sheets.items():
            rows = frame.lazy()
            count = rows.select(pl.len()).collect().item()
            for start in range(0, max(count, 1), SHEET_ROWS):
                _fill(book, book.add_worksheet(_free_name(book, name)), rows.slice(start, SHEET_ROWS))


def _free_name(book: Any, name: str) -> str:
    base = re.sub(r"[\[\]:*?/\\]", " ", name)[:31].strip("' ") or "Sheet"
    taken = {sheet.name.lower() for sheet in book.worksheets()} | {"history"}
    names = (base if n == 1 else f"{base[: 30 - len(str(n))]} {n}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in taken)


def _fill(book: Any, sheet: Any, rows: pl.LazyFrame) -> None:
    sample, bold = rows.head(200).collect(), book.add_format({"bold": True, "bottom": 1})
    for index, series in enumerate(sample):
        widest = max(len(str(value)) for value in (series.name, *series.drop_nulls()))
        sheet.set_column(index, index, min(widest + 4, 60))
        sheet.write_string(0, index, series.name, bold)
    writers = [_writer(book, sheet, kind) for kind in sample.dtypes]
    line = 0
    for line, row in enumerate(_rows(rows), 1):
        for index, value in enumerate(row):
            if value is not None:
                writers[index](line, index, value)
    sheet.freeze_panes(1, 0)
    if sample.width:
        sheet.autofilter(0, 0, line, sample.width - 1)


def _rows(rows: pl.LazyFrame) -> Iterator[tuple[Any, ...]]:
    for batch in rows.collect_batches(chunk_size=20_000):
        yield from batch.iter_rows()


def _writer(book: Any, sheet: Any, kind: pl.DataType) -> Callable[[int, int, Any], None]:
    text = book.add_format({"num_format": "@"})
    places = kind.scale if isinstance(kind, pl.Decimal) else 0
    amount = book.add_format({"num_format": f"#,##0.{'0' * places}" if places else "0"})
    day = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss" if kind == pl.Datetime else "yyyy-mm-dd"})

    def write_text(line: int, index: int, value: Any) -> None:
        written = str(value)[:CELL_CHARACTERS]
        if written.startswith("<r>") and written.endswith("</r>"):
            # XlsxWriter would copy this into the file as markup of its own.
            sheet.write_rich_string(line, index, written[:1], written[1:2], written[2:], text)
        else:
            sheet.write_string(line, index, written, text)

    def write_exact(line: int, index: int, value: int | Decimal) -> None:
        written = format(value, "f") if places else str(value)
        digits = (written.rstrip("0") if places else written).replace(".", "").lstrip("-0")
        if len(digits) > EXACT_DIGITS:
            write_text(line, index, written)
        else:
            sheet.write_number(line, index, float(value), amount)

    def write_day(line: int, index: int, value: date) -> None:
        if value.toordinal() < FIRST_DAY:
            write_text(line, index, value.isoformat())
        else:
            sheet.write_datetime(line, index, value, day)

    def write_float(line: int, index: int, value: float) -> None:
        (sheet.write_number if math.isfinite(value) else write_text)(line, index, value)

    if kind.is_integer() or kind.is_decimal():
        return write_exact
    if kind in (pl.Date, pl.Datetime):
        return write_day
    return sheet.write_boolean if kind == pl.Boolean else write_float if kind.is_float() else write_text

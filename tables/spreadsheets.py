"""Frames as workbooks and CSV files in which text stays text and amounts are numbers. No Django."""

import io
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_range

from tables.sheet_rows import row_xml

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_ROWS = 1_048_575
ROWS_AT_ONCE, CELLS_AT_ONCE = 20_000, 300_000
FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
PLAIN_NUMBER = r"^[+-]?\d[\d.,]*$"

Frame = pl.DataFrame | pl.LazyFrame
Target = Path | str | IO[bytes]


class Body(NamedTuple):
    """What goes into an empty sheet: the rows, their range, and the XML of the heading and of each row."""

    rows: pl.LazyFrame
    extent: str
    heading: pl.Expr
    row: pl.Expr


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
    bodies: dict[str, Body] = {}
    with xlsxwriter.Workbook(empty := io.BytesIO(), {"in_memory": True}) as book:
        for name, frame in sheets.items():
            rows = frame.lazy()
            count = rows.select(pl.len()).collect().item()
            for start in range(0, max(count, 1), SHEET_ROWS):
                body = _add_sheet(book, name, rows.slice(start, SHEET_ROWS), min(count - start, SHEET_ROWS))
                bodies[f"xl/worksheets/sheet{len(bodies) + 1}.xml"] = body
    with ZipFile(empty) as parts, ZipFile(target, "w", ZIP_DEFLATED, compresslevel=2) as whole:
        for name in parts.namelist():
            # By way of a file, whose size tells whether it needs ZIP64, which not every program reads.
            with TemporaryDirectory() as folder:
                with (path := Path(folder, "part")).open("wb") as file:
                    file.writelines(_filled(parts.read(name), bodies[name]) if name in bodies else [parts.read(name)])
                whole.write(path, name)


def _free_name(book: Any, name: str) -> str:
    base = re.sub(r"[\[\]:*?/\\]", " ", name)[:31].strip("' ") or "Sheet"
    taken = {sheet.name.lower() for sheet in book.worksheets()} | {"history"}
    names = (base if n == 1 else f"{base[: 30 - len(str(n))]} {n}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in taken)


def _add_sheet(book: Any, name: str, rows: pl.LazyFrame, count: int) -> Body:
    """Everything but the cells."""
    sheet, sample = book.add_worksheet(_free_name(book, name)), rows.head(200).collect()
    for index, series in enumerate(sample):
        widest = max(len(str(value)) for value in (series.name, *series.to_list()) if value is not None)
        sheet.set_column(index, index, min(widest + 4, 60))
    sheet.freeze_panes(1, 0)
    if sample.width:
        sheet.autofilter(0, 0, count, sample.width - 1)

    def style(shown: str, **looks: int) -> int:
        return int(book.add_format({"num_format": shown, **looks})._get_xf_index())

    heading = row_xml([pl.String()] * sample.width, partial(style, bold=True, bottom=1))
    return Body(rows, xl_range(0, 0, count, max(sample.width - 1, 0)), heading, row_xml(sample.dtypes, style))


def _filled(empty: bytes, body: Body) -> Iterator[bytes]:
    start, end = empty.split(b"<sheetData/>")
    yield start.replace(b'<dimension ref="A1"/>', f'<dimension ref="{body.extent}"/>'.encode()) + b"<sheetData>"
    names = body.rows.collect_schema().names()
    yield _xml(pl.DataFrame([names], orient="row"), body.heading, 1)
    line = 2
    for batch in body.rows.collect_batches(chunk_size=min(ROWS_AT_ONCE, CELLS_AT_ONCE // max(len(names), 1))):
        yield _xml(batch, body.row, line)
        line += batch.height
    yield b"</sheetData>" + end


def _xml(rows: pl.DataFrame, row: pl.Expr, first: int) -> bytes:
    rows.columns = [str(index) for index in range(rows.width)]
    numbered = rows.with_columns(line=pl.int_range(first, first + rows.height, eager=True).cast(pl.String))
    return bytes(numbered.select(row.str.join("").cast(pl.Binary)).item())

"""Spreadsheets, and the web pages that some banks save under a spreadsheet's name."""

import io
from datetime import timedelta
from itertools import compress, repeat, zip_longest
from typing import Any

import lxml.html
import polars as pl
import python_calamine as calamine

from documents.readers import limits
from documents.readers.grid import LINE, Grid, trimmed
from documents.readers.header import find_header
from documents.readers.numbers import exact_text
from documents.readers.options import ask
from documents.readers.pages import PROTECTED
from documents.readers.sheet_xml import NOT_CALCULATED, SheetXml
from documents.readers.zeros import padded_in_ods, padded_in_xls

HEAD_ROWS = 60


def read_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        worksheets = [meta for meta in book.sheets_metadata if meta.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [meta.name for meta in worksheets]
        visible = [meta.name for meta in worksheets if meta.visible == calamine.SheetVisibleEnum.Visible]
        wanted = visible if sheet is None else [pick_sheet(names, sheet)]
        return choose_sheet({name: _rows(book, name, data) for name in wanted}, names, "workbook")
    except calamine.PasswordError:
        raise ValueError(PROTECTED) from None
    except calamine.CalamineError as error:
        raise ValueError(f"The workbook is damaged and cannot be opened ({error}). Save or export it again.") from None


def read_web_page(text: bytes, sheet: str | int | None) -> Grid:
    page = lxml.html.document_fromstring(text, lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    for line_break in page.iter("br"):
        line_break.tail = " " + (line_break.tail or "")
    tables = {
        f"Table {number}": [_web_row(row) for row in table.iter("tr", "row")]
        for number, table in enumerate(page.xpath("//table[not(.//table)]"), 1)
    }
    wanted = list(tables) if sheet is None else [pick_sheet(list(tables), sheet)]
    return choose_sheet({name: tables[name] for name in wanted}, list(tables), "web page")


def _web_row(row: Any) -> list[Any]:
    """Reads Excel's XML format too, whose tables differ from HTML's only in their names."""
    cells: list[Any] = []
    for cell in row.iter("td", "th", "cell"):
        cells += [""] * (_count(cell.get("ss:index")) - 1 - len(cells))
        text = " ".join(cell.text_content().split())
        cells.append(float(text) if text and cell.xpath("data/@*[.='Number']") else text)
        cells += [""] * (_count(cell.get("colspan")) - 1 + _count(cell.get("ss:mergeacross")))
    return cells


def _count(attribute: str | None) -> int:
    return min(int(attribute), limits.MAX_COLUMNS) if attribute and attribute.isdecimal() else 0


def pick_sheet(names: list[str], wanted: str | int) -> str:
    if str(wanted) in names:
        return str(wanted)
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    raise ValueError(f"There is no sheet “{wanted}”. The sheets are: {', '.join(names)}.")


def _rows(book: calamine.CalamineWorkbook, name: str, data: bytes) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_shape(sheet.total_height, sheet.total_width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    xml = SheetXml(data, name)
    padded = xml.padded() if xml.xml else (padded_in_ods if data.startswith(b"PK") else padded_in_xls)(data, name)
    for row, place, width in padded:
        cell = rows[row][place] if row < len(rows) and place < len(rows[row]) else None
        if isinstance(cell, int | float) and cell >= 0 and cell % 1 == 0:
            rows[row][place] = _text(cell).zfill(width)
    for row, place in xml.uncalculated():
        limits.check_shape(row, place)
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (place + 1 - len(rows[row]))
        rows[row][place] = calamine.CellError(calamine.CellErrorType.Other, NOT_CALCULATED)
    return rows


def choose_sheet(sheets: dict[str, list[list[Any]]], names: list[str], format: str) -> Grid:
    """A cover or a page of notes is no rival to a table. Between two tables, a person chooses."""
    filled = [name for name, rows in sheets.items() if any(cell != "" for row in rows for cell in row)]
    if not filled:
        raise ValueError(f"The {format} is empty: there are no cells to read.")
    tables = [name for name in filled if _holds_table(sheets[name])] if len(filled) > 1 else filled
    chosen = max(tables or filled, key=lambda name: len(sheets[name]))
    grid = _grid(sheets[chosen])
    grid.source = {"format": format, "sheet": chosen, "sheets": names}
    if len(tables) > 1:
        choices = {f"{name} ({len(sheets[name]):,} lines)": {"sheet": name} for name in tables}
        grid.questions.append(ask("Several sheets hold a table. Which sheet should be read?", choices))
    elif len(filled) > 1:
        others = ", ".join(name for name in filled if name != chosen)
        grid.notices.append(f"The sheet “{chosen}” was read. Other sheets that are not empty: {others}.")
    return grid


def _holds_table(rows: list[list[Any]]) -> bool:
    header = find_header(_grid(rows[:HEAD_ROWS]), None)
    return bool(header.shape.values) and (header.shape.typical > 2 or header.is_recognised or len(rows) > 15)


def _grid(rows: list[list[Any]]) -> Grid:
    limits.check_shape(len(rows), max(map(len, rows), default=0))
    lines = range(1, len(rows) + 1)
    columns = [pl.Series(LINE, lines, pl.UInt32)]
    lines_with: dict[type, dict[str, list[int]]] = {float: {}, calamine.CellError: {}}
    for place, cells in enumerate(zip_longest(*rows, fillvalue="")):
        for kind in lines_with.keys() & map(type, cells):
            lines_with[kind][str(place)] = list(compress(lines, map(isinstance, cells, repeat(kind))))
        columns.append(pl.Series(str(place), [cell if type(cell) is str else _text(cell) for cell in cells], pl.String))
    return Grid(trimmed(pl.DataFrame(columns)), lines_with[float], lines_with[calamine.CellError])


def _text(cell: Any) -> str:
    if isinstance(cell, float) and 1e15 <= abs(cell) <= 2**53:
        # Such as a card number, which a program can store in full.
        return f"{cell:.0f}"
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; the rest is binary noise, as is the 1e-13 left by a sum that should be 0.
        text = f"{cell:.15g}" if abs(cell) >= 1000 else f"{round(cell, 11):.15g}"
        return exact_text(text) if "e" in text else text
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower()

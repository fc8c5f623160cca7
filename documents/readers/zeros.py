"""Leading zeros that only a cell's format adds, as when 731 is shown as 00731. The workbook library drops them."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import product

import xlrd
from lxml import etree

# A cell's row and column, counted from 0, and how many digits it shows.
Padded = tuple[int, int, int]
_ONLY_ZEROS = re.compile(r"(?:\[[^\]]*\])*(0{2,30})(?:_.)?(?:;.*)?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_PADDED = re.compile(rb'office:value="[0-9]+"[^>]*>\s*(?:<office:annotation|<text:p>0[0-9])')


def format_width(code: str) -> int:
    """How many digits a number format pads to, or 0 if it does anything else."""
    found = _ONLY_ZEROS.fullmatch(code)
    return len(found[1]) if found else 0


def padded_in_xls(workbook: bytes, name: str) -> Iterator[Padded]:
    # xlrd fails in many ways on files that the workbook library has already read. Their values still stand.
    with contextlib.suppress(Exception):
        book = xlrd.open_workbook(
            file_contents=workbook,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
        widths = [format_width(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
        if any(widths):
            sheet = book.sheet_by_name(name)
            for row in range(sheet.nrows):
                for place, cell in enumerate(sheet.row(row)):
                    if cell.ctype == xlrd.XL_CELL_NUMBER and widths[cell.xf_index]:
                        yield row, place, widths[cell.xf_index]


def padded_in_ods(workbook: bytes, name: str) -> Iterator[Padded]:
    with contextlib.suppress(zipfile.BadZipFile, zlib.error, KeyError, ValueError, etree.XMLSyntaxError):
        content = zipfile.ZipFile(io.BytesIO(workbook)).read("content.xml")
        if not _ODS_PADDED.search(content):
            return
        rows = range(0)
        for _, row in etree.iterparse(io.BytesIO(content), tag=f"{_TABLE}table-row", resolve_entities=False):
            if any(table.get(f"{_TABLE}name") == name for table in row.iterancestors(f"{_TABLE}table")):
                rows, places = _next_run(rows, row, "rows"), range(0)
                for cell in row:
                    places = _next_run(places, cell, "columns")
                    if re.fullmatch("0[0-9]{1,29}", shown := cell.findtext("{*}p", "")):
                        yield from product(rows, places, [len(shown)])
            row.clear()


def _next_run(before: range, element: etree._Element, direction: str) -> range:
    """Equal rows or cells that follow each other are stored once, with a count."""
    return range(before.stop, before.stop + int(element.get(f"{_TABLE}number-{direction}-repeated", 1)))

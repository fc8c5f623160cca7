"""Formulas that were saved without a result, as some programs do. The workbook library takes them for empty cells."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import reduce

from lxml import etree

NOT_CALCULATED = "#NOT CALCULATED"
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^>]*t="str")[^>]*><f')


def uncalculated(workbook: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column of each, counted from 0. Only xlsx files have any."""
    with contextlib.suppress(zipfile.BadZipFile, zlib.error, KeyError, IndexError, etree.XMLSyntaxError):
        archive = zipfile.ZipFile(io.BytesIO(workbook))
        book, links = (etree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
        link = book.xpath("//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=sheet)[0]
        target = links.xpath("*[@Id=$link]/@Target", link=link)[0]
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        for end in _NO_RESULT.finditer(xml):
            if cell := _CELL.match(xml, xml.rfind(b"<c ", 0, end.start())):
                yield int(cell[2]) - 1, reduce(lambda number, letter: number * 26 + letter - 64, cell[1], 0) - 1

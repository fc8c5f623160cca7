"""What the workbook library does not tell about an xlsx sheet. Rows and columns are counted from 0."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import reduce

from lxml import etree

from documents.readers.zeros import Padded, format_width

NOT_CALCULATED = "#NOT CALCULATED"
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_ADDRESS = rb'<c r="([A-Z]{1,3})(\d{1,7})"'
_FORMULA = re.compile(_ADDRESS + rb'(?![^>]*t="str")[^>]*><f')
_UNREADABLE = (zipfile.BadZipFile, zlib.error, KeyError, IndexError, etree.XMLSyntaxError)


class SheetXml:
    """Empty for the other workbook formats."""

    def __init__(self, workbook: bytes, sheet: str) -> None:
        self.xml = b""
        # For each style whose format is only zeros, how many.
        self.widths: dict[int, int] = {}
        with contextlib.suppress(*_UNREADABLE):
            archive = zipfile.ZipFile(io.BytesIO(workbook))
            book, links = (etree.XML(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
            link = book.xpath("//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=sheet)[0]
            target = links.xpath("*[@Id=$link]/@Target", link=link)[0]
            self.xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
            styles = etree.XML(archive.read("xl/styles.xml"))
            codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.findall("{*}numFmts/*")}
            formats = (codes.get(style.get("numFmtId"), "") for style in styles.findall("{*}cellXfs/*"))
            self.widths = {style: width for style, width in enumerate(map(format_width, formats)) if width}

    def uncalculated(self) -> Iterator[tuple[int, int]]:
        """Formulas that were saved without a result, as some programs do. The library takes them for empty cells."""
        for end in _NO_RESULT.finditer(self.xml):
            if cell := _FORMULA.match(self.xml, self.xml.rfind(b"<c ", 0, end.start())):
                yield _position(cell)

    def padded(self) -> Iterator[Padded]:
        if self.widths:
            styles = "|".join(map(str, self.widths)).encode()
            for cell in re.finditer(_ADDRESS + rb'[^>]* s="(' + styles + rb')"', self.xml):
                yield *_position(cell), self.widths[int(cell[3])]


def _position(cell: re.Match[bytes]) -> tuple[int, int]:
    return int(cell[2]) - 1, reduce(lambda number, letter: number * 26 + letter - 64, cell[1], 0) - 1

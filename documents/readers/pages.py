"""PDF, Word and plain text become pages of text."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
import pypdfium2 as pdfium
from docx.table import Table

from documents.readers import limits

PAGE_CHARACTERS = 3000
PROTECTED = "The file is protected by a password. Save a copy without the password, and upload that."


def pdf_pages(data: bytes) -> list[str]:
    try:
        with pdfium.PdfDocument(data) as pdf:
            if len(pdf) > limits.MAX_PAGES:
                raise ValueError(f"The PDF has more than the limit of {limits.MAX_PAGES:,} pages.")
            pages = [page.get_textpage().get_text_bounded() for page in pdf]
    except pdfium.PdfiumError as error:
        damaged = "The PDF is damaged and cannot be opened. Save or export it again."
        raise ValueError(PROTECTED if "password" in str(error).lower() else damaged) from None
    if not any(page.strip() for page in pages):
        raise ValueError("The PDF has no text: it is scanned or empty. Run text recognition (OCR) on it first.")
    return [page.replace("\r\n", "\n").replace("\0", "").strip() for page in pages]


def word_pages(data: bytes) -> list[str]:
    try:
        document = docx.Document(io.BytesIO(data))
        margins = [part for section in document.sections[:1] for part in (section.header, section.footer)]
        return text_pages("\n".join(line for part in (document, *margins) for line in _lines(part)))
    except (KeyError, SyntaxError, zipfile.BadZipFile):
        raise ValueError("The Word document is damaged and cannot be opened. Save it again.") from None


def _lines(container: Any) -> Iterator[str]:
    for block in container.iter_inner_content():
        if isinstance(block, Table):
            yield from (" | ".join(" ".join(_lines(cell)) for cell in row.cells) for row in block.rows)
        else:
            # A paragraph's own `text` leaves out tracked insertions and content controls.
            parts = block._p.xpath(".//w:t | .//w:r/w:tab | .//w:br")
            yield "".join(
                "\f" if "page" in part.attrib.values() else part.text if part.tag.endswith("}t") else str(part)
                for part in parts
                if part.text or not part.tag.endswith("}t")
            )


def text_pages(text: str) -> list[str]:
    """Cut at form feeds, and otherwise at a line end about every PAGE_CHARACTERS."""
    pages = []
    for part in text.replace("\r\n", "\n").replace("\r", "\n").split("\f"):
        start = 0
        while start < len(part):
            end = start + PAGE_CHARACTERS
            if end < len(part):
                breaks = (part.rfind(gap, start + PAGE_CHARACTERS // 2, end) for gap in ("\n\n", "\n", " "))
                end = next((place for place in breaks if place > 0), end)
            pages.append(part[start:end].strip())
            start = end
    if not any(pages):
        raise ValueError("The file is empty: it holds no text.")
    return [page for page in pages if page]

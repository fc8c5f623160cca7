"""Reads a file by what it holds, since exports are often misnamed."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from documents.readers import limits, pages
from documents.readers.aligned import read_aligned
from documents.readers.decoding import to_utf8
from documents.readers.delimited import DELIMITERS, read_delimited, regularity
from documents.readers.grid import LINE, Grid
from documents.readers.options import ReadOptions
from documents.readers.outcome import REMARKS_FILE, ROWS_FILE, Outcome
from documents.readers.records import read_records
from documents.readers.rows import REMARK, layout_key, locate, read_table
from documents.readers.workbooks import read_web_page, read_workbook

LISTED_REMARKS = 1000
# A page of rows unpacks one group, however long the document is.
GROUP_ROWS = 16_384
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv", ".xls", ".xlsx")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


def read_file(
    path: Path, name: str, folder: Path, options: ReadOptions, layouts: Mapping[str, dict[str, Any]]
) -> Outcome:
    """Writes ROWS_FILE and REMARKS_FILE into the folder. `layouts` has earlier corrections, the newest first."""
    limits.check_size(path.stat().st_size)
    grid = _open(path.read_bytes(), name, options)
    if isinstance(grid, list):
        return _write_pages(grid, folder)
    header = locate(grid, options)
    layout = layout_key(grid, header)
    earlier = _earlier_corrections(layout, layouts)
    settings = earlier.model_copy(update={"columns": {}}).merged(ReadOptions.model_validate(options.plain()))
    if settings != options:
        try:
            if isinstance(again := _open(path.read_bytes(), name, settings), Grid):
                grid, header = again, locate(again, settings)
        except ValueError:
            settings = options
    table = read_table(grid, header, settings, earlier.columns)
    metadata = table.traits.as_metadata()
    table.rows.write_parquet(folder / ROWS_FILE, compression="lz4", row_group_size=GROUP_ROWS, metadata=metadata)
    table.remarks.write_parquet(folder / REMARKS_FILE)
    skipped, flagged = (table.remarks.filter(pl.col("column").is_null() == wanted) for wanted in (True, False))
    return Outcome(
        kind="rows",
        row_count=len(table.rows),
        columns=table.columns,
        source=grid.source | {"header_row": header.line if header.cells else 0},
        layout=layout,
        remembered=bool(earlier.plain()) and not options.plain(),
        questions=grid.questions or table.questions,
        notices=grid.notices,
        skipped=skipped.head(LISTED_REMARKS).drop("column").to_dicts(),
        skipped_count=len(skipped),
        flagged=flagged.head(LISTED_REMARKS).to_dicts(),
        flagged_count=len(flagged),
    )


def _earlier_corrections(layout: str, layouts: Mapping[str, dict[str, Any]]) -> ReadOptions:
    key = next((key for key in layouts if key.startswith(layout.partition(":")[0])), "")
    earlier = ReadOptions.model_validate(layouts.get(key, {}))
    # With more or fewer title lines, the remembered line would hold something else.
    return earlier if key == layout else earlier.model_copy(update={"header_row": None})


def _write_pages(texts: list[str], folder: Path) -> Outcome:
    numbers = pl.int_range(1, len(texts) + 1, eager=True)
    frame = pl.DataFrame({"page": numbers, "text": texts, LINE: numbers.cast(pl.UInt32)})
    frame.with_columns(pl.col("text").str.normalize("NFC")).write_parquet(folder / ROWS_FILE, row_group_size=200)
    pl.DataFrame(schema=REMARK).write_parquet(folder / REMARKS_FILE)
    blank = ", ".join(str(number) for number, text in enumerate(texts, 1) if not text)
    return Outcome(
        kind="text",
        row_count=len(texts),
        columns=[{"name": "page", "type": "integer"}, {"name": "text", "type": "text"}],
        notices=[f"These pages have no text, and may be scanned: {blank}."] if blank else [],
    )


def _open(data: bytes, name: str, options: ReadOptions) -> Grid | list[str]:
    ending = PurePath(name).suffix.lower()
    if not data or data.isspace():
        raise ValueError("The file is empty.")
    if data.startswith(IMAGES):
        raise ValueError("The file is a scanned image or a photo. Run text recognition (OCR) on it first.")
    if ending == ".pdf" or data.startswith(b"%PDF-"):
        return pages.pdf_pages(data)
    if data.startswith(b"PK\x03\x04"):
        return _open_archive(data, options)
    if data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise ValueError(pages.PROTECTED)
        if ending == ".doc":
            raise ValueError("The file is in Word's old format. Save it as .docx or PDF.")
        return read_workbook(data, options.sheet)
    text, encoding = to_utf8(data, options.encoding)
    del data
    content = _open_text(text, ending, options)
    if isinstance(content, Grid):
        content.source["encoding"] = encoding
    return content


def _open_archive(data: bytes, options: ReadOptions) -> Grid | list[str]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise ValueError("The file is damaged or incomplete. Save or download it again.") from None
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
        raise ValueError(f"Unpacked, the file is larger than the limit of {limits.MAX_UNPACKED_BYTES // 2**20:,} MB.")
    folders = {member.split("/")[0] for member in archive.namelist()}
    if "word" in folders:
        return pages.word_pages(data)
    if folders & {"xl", "content.xml"}:
        return read_workbook(data, options.sheet)
    raise ValueError("The file is a zip archive, not a workbook or a Word document. Unpack it and upload its files.")


def _open_text(text: bytes, ending: str, options: ReadOptions) -> Grid | list[str]:
    start = text[:4000].lstrip().lower()
    if options.delimiter:
        return read_delimited(text, options.delimiter)
    if ending in JSON_ENDINGS or re.match(rb'(\[\s*)?\{\s*"', start):
        return read_records(text.decode(), options.sheet)
    if ending != ".md" and start.startswith(b"<") and re.search(rb"(?i)<table[\s>]", text):
        return read_web_page(text, options.sheet)
    if ending in (".docx", ".ods") or (ending == ".xlsx" and not _is_tabular(text)):
        raise ValueError(f"The file is damaged: it is named {ending}, but holds something else.")
    may_be_rows = ending not in (".md", ".markdown") and options.aligned is not False
    is_wanted = bool(options.aligned) or ending in (*TABLE_ENDINGS, ".prn")
    if may_be_rows and (report := read_aligned(text, is_wanted=is_wanted)):
        return report
    if ending in TABLE_ENDINGS or (may_be_rows and _is_tabular(text)):
        return read_delimited(text, None)
    return pages.text_pages(text.decode())


def _is_tabular(text: bytes) -> bool:
    """Prose has commas too, but puts a space after them, or has them inside its amounts."""
    lines = text[:20_000].splitlines(keepends=True)
    # A report printed to a file has a title, ruled lines, and padding inside its bars.
    head = b"".join(line for line in lines[: -1 if len(text) > 20_000 else None] if line.strip(b"-=|+ \r\n"))
    head = re.sub(rb"([a-z] [^\s\w]{0,3}[0-9]{1,3})(?:,[0-9]{3})+(?=(?:\.[0-9]{2})?\.?(?: |\.\s))", rb"\1", head)
    return len(head.splitlines()) > 1 and any(
        regularity(head, mark) > 0.8
        and (mark == "|" or head.count(f"{mark} ".encode()) * 2 < head.count(mark.encode()))
        for mark in DELIMITERS
    )

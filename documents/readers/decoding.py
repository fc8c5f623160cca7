import codecs
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, filterfalse, islice, zip_longest

import chardet

from studio.core.text import storable

# Left to choose among all it knows, chardet picks exotic encodings for short files.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "iso8859-2": "Central European (ISO)",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean",
    "cp850": "Western European (DOS)",
    "mac-roman": "Western European (Mac)",
}
# These two can be chosen, but are guessed wrongly far more often than they are used.
RARE = ("cp850", "mac-roman")
CANDIDATES = [
    *(name for name in ENCODINGS if name not in RARE),
    "ascii",
    "utf-8-sig",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
]
# chardet judges by letters, and takes the pound signs of a third of British statements for Polish or Thai ones.
POUNDS = re.compile(rb"\xa3(?<![\x80-\xffA-Za-z]\xa3)(?:\)| ?-?[0-9])")
WESTERN = ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
LATIN = [*WESTERN, "cp1250", "iso8859-2", "cp1254", "cp1257"]
# Accents come one or two at a time. Other scripts fill whole words, or have the first bytes of Japanese kana.
OTHER_SCRIPTS = re.compile(rb"[\x80-\xff]{3}|[\x81-\x83]")
CELL_ENDS = bytes.maketrans(b",;\t\r", b"\n" * 4)
STRETCHES, LINES_OF_A_STRETCH = 50, 100
# Below this confidence chardet has recognised no language, and the commonest encoding is the better guess.
FAINT = 0.014


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    problem = "The file is damaged, or is not a spreadsheet, CSV, JSON, PDF, Word or text file."
    for name in filter(None, [encoding] if encoding else _likely_encodings(data)):
        name = codecs.lookup(name).name
        try:
            text = _recoded(data, name)
        except UnicodeError:
            problem = f"The file is damaged, or its encoding is not {name}. Choose another encoding."
        else:
            # PostgreSQL cannot store NUL, and old systems end a file with Ctrl-Z.
            return text.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a"), name
    raise ValueError(problem)


def _recoded(data: bytes, encoding: str) -> bytes:
    if encoding == "utf-8-sig":
        data, encoding = data.removeprefix(codecs.BOM_UTF8), "utf-8"
    if encoding not in ("ascii", "utf-8"):
        return data.decode(encoding).encode()
    # It only needs checking, and piece by piece that takes no second copy of the file.
    deque(codecs.iterdecode(iter(partial(io.BytesIO(data).read, 2**16), b""), encoding), maxlen=0)
    return data


def _likely_encodings(data: bytes) -> Iterator[str | None]:
    # Past its start, a file with a mark, with no high byte or with wide characters tells chardet nothing new.
    is_plain = data.startswith(codecs.BOM_UTF8) or data.isascii()
    if is_plain or re.search(rb"[\0-\x08]", data[:4096]):
        by_start = _detected(data[:4096], CANDIDATES)
        if is_plain or not by_start or by_start.lower().startswith(("utf-16", "utf-32")):
            yield by_start
            return
    # All of it is needed only where the verdict on a sample does not fit.
    for most_lines in (LINES_OF_A_STRETCH, None):
        _refuse_mixed(cells := _telling_cells(data, most_lines))
        text = b" ".join(cells)
        yield _detected(text, WESTERN if POUNDS.search(text) else CANDIDATES if OTHER_SCRIPTS.search(text) else LATIN)


def _refuse_mixed(cells: list[bytes]) -> None:
    """Any single encoding would garble one part. In other encodings, few cells are valid UTF-8 by chance."""
    distinct = dict.fromkeys(cells)
    strays = [cell for cell in distinct if cell.decode(errors="ignore").encode() != cell]
    if strays and len(distinct) > 2 * len(strays):
        stray = storable(strays[0].decode(errors="replace").strip()[:60])
        raise ValueError(
            f"Most of the file is UTF-8, but “{stray}” is in another encoding. Save all of it in one, or choose one."
        )


def _detected(evidence: bytes, candidates: list[str]) -> str | None:
    found = chardet.detect(evidence, max_bytes=max(len(evidence), 1), include_encodings=candidates)
    return "cp1252" if candidates is LATIN and found["confidence"] < FAINT else found["encoding"]


def _telling_cells(data: bytes, most_lines: int | None) -> list[bytes]:
    """The cells with high bytes, since the English around them would outvote them.

    They come from each stretch of the file in turn, because chardet weighs only the first that it is given.
    """
    stretches, start = [], 0
    while start < len(data):
        end = data.find(b"\n", start + len(data) // STRETCHES) + 1 or len(data)
        if not (stretch := data[start:end]).isascii():
            stretches.append(list(islice(_foreign(io.BytesIO(stretch)), most_lines)))
        start = end
    lines = b"\n".join(chain.from_iterable(zip_longest(*stretches, fillvalue=b"")))
    return list(_foreign(lines.translate(CELL_ENDS).split(b"\n")))


def _foreign(pieces: Iterable[bytes]) -> Iterator[bytes]:
    return filterfalse(bytes.isascii, pieces)

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice

import chardet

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
MOST_LINES = 5000
JUDGED_BYTES = 2**18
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
    # Past its start, a file without any high byte tells chardet nothing new.
    evidence = data[:4096] if data.isascii() else _telling_cells(data)
    is_sparse = evidence is not data and not evidence.isascii()
    candidates = LATIN if is_sparse and not OTHER_SCRIPTS.search(evidence) else CANDIDATES
    candidates = WESTERN if b"\xa3" in evidence and POUNDS.search(evidence) else candidates
    # If the start holds a whole foreign character, the rest is needed only where it does not fit the verdict.
    is_start_telling = not evidence[: JUDGED_BYTES - 3].isascii()
    for length in (JUDGED_BYTES, len(evidence)) if is_start_telling else (len(evidence),):
        found = chardet.detect(evidence, max_bytes=length, include_encodings=candidates)
        yield "cp1252" if candidates is LATIN and found["confidence"] < FAINT else found["encoding"]


def _telling_cells(data: bytes) -> bytes:
    """Where cells with high bytes are few, only those: the English around them would outvote them."""
    if data.startswith(codecs.BOM_UTF8) or re.search(rb"[\0-\x08]", data[:4096]):
        return data
    lines = list(islice((line for line in io.BytesIO(data) if not line.isascii()), MOST_LINES))
    if len(lines) == MOST_LINES:
        return data
    return b" ".join(cell for cell in b"".join(lines).translate(CELL_ENDS).split(b"\n") if not cell.isascii())

import codecs
import io
import re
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
MOST_LINES = 5000
# Below this confidence chardet has recognised no language, and the commonest encoding is the better guess.
FAINT = 0.014


def _telling_cells(data: bytes) -> bytes:
    """Where cells with high bytes are few, only those: the English around them would outvote them."""
    lines = list(islice((line for line in io.BytesIO(data) if not line.isascii()), MOST_LINES))
    if len(lines) == MOST_LINES or data.startswith(codecs.BOM_UTF8) or re.search(rb"[\0-\x08]", data[:4096]):
        return data
    return b" ".join(cell for line in lines for cell in re.split(rb"[,;\t\r\n]", line) if not cell.isascii())


def _likely_encoding(data: bytes) -> str | None:
    # Past its start, a file without any high byte tells chardet nothing new.
    evidence = data[:4096] if data.isascii() else _telling_cells(data)
    is_sparse = evidence is not data and not evidence.isascii()
    candidates = LATIN if is_sparse and not OTHER_SCRIPTS.search(evidence) else CANDIDATES
    candidates = WESTERN if POUNDS.search(evidence) else candidates
    found = chardet.detect(evidence, max_bytes=len(evidence), include_encodings=candidates)
    return "cp1252" if candidates is LATIN and found["confidence"] < FAINT else found["encoding"]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    encoding = encoding or _likely_encoding(data)
    if encoding is None:
        raise ValueError("The file is damaged, or is not a spreadsheet, CSV, JSON, PDF, Word or text file.")
    encoding = codecs.lookup(encoding).name
    try:
        text = data.decode(encoding)
        data = data if encoding in ("ascii", "utf-8") else text.encode()
    except UnicodeError:
        raise ValueError(f"The file is damaged, or its encoding is not {encoding}. Choose another encoding.") from None
    # PostgreSQL cannot store NUL, and old systems end a file with Ctrl-Z.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a"), encoding

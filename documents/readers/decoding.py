import codecs
import re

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


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    # Past its start, a file without any high byte tells chardet nothing new.
    examined = 4096 if data.isascii() else len(data)
    candidates = WESTERN if POUNDS.search(data, 0, examined) else CANDIDATES
    encoding = encoding or chardet.detect(data, max_bytes=examined, include_encodings=candidates)["encoding"]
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

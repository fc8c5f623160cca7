"""What a cell looks like, and from that what a column holds."""

import functools
import re
from collections import Counter
from typing import Literal

import polars as pl

from documents.readers import words
from documents.readers.dates import STAMP, is_date, read_compact_day
from documents.readers.grid import spread
from documents.readers.numbers import holds_all, holds_any, number_affix

Kind = Literal["text", "number", "date", "boolean", "missing"]
SAMPLE = 200
# Leading zeros, or more digits than a spreadsheet keeps.
IDENTIFYING_DIGITS = r"^(?:0[0-9]+|[0-9]{16,}|\+[0-9]{10,}|[0-9](?:[.,][0-9]+)?E\+1[1-9])$"


@functools.lru_cache(maxsize=8192)
def kind_of(cell: str) -> Kind:
    if len(cell) > 80:
        return "text"
    if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", cell):
        return "number"
    if words.PLACEHOLDER.fullmatch(cell):
        return "missing"
    if not re.search("[0-9]", cell):
        return "boolean" if cell.lower() in ("true", "false") else "text"
    if is_date(cell):
        return "date"
    affix = number_affix(cell)
    # “R1” is a reference, and “R1.50” an amount.
    if affix and affix.is_lettered and not re.search(r"[.,][0-9]{2}|\s", cell):
        return "text"
    return "number" if affix else "text"


def kind_of_column(text: pl.Series, heading: str | None) -> Kind:
    """Judged from a sample, and leniently: a few cells that do not fit are flagged later."""
    name = words.plain(heading or "")
    cells = [cell for cell in spread(text.drop_nulls(), SAMPLE) if kind_of(cell) != "missing"]
    if not cells:
        return _kind_by_name(name)
    shares = {kind: count / len(cells) for kind, count in Counter(map(kind_of, cells)).items()}
    if shares.get("boolean") == 1:
        return "boolean" if holds_all(text, "(?i)^(?:true|false)$") else "text"
    has_cents = words.MONEY.search(name) and any(re.search(r"[.,][0-9]{2}\b", cell) for cell in cells)
    if words.names_identifier(name) and not has_cents:
        return "text"
    if shares.get("date", 0) >= (0.2 if words.DATE.search(name) else 0.6) or _are_compact_days(cells, heading):
        return "date"
    return "number" if _are_numbers(text, cells, shares.get("number", 0), name) else "text"


def _kind_by_name(name: str) -> Kind:
    """A month without deposits must not turn that column into text."""
    if words.names_identifier(name):
        return "text"
    return "date" if re.search(r"\bdate\b|datum", name) else "number" if words.MONEY.search(name) else "text"


def _are_compact_days(cells: list[str], heading: str | None) -> bool:
    if heading is None:
        return all(re.fullmatch(r"20[0-4]\d{5}", cell) and read_compact_day(cell) for cell in cells)
    name = words.plain(heading)
    if not words.DATE.search(name) or words.MONEY.search(name) or words.IDENTIFIER.search(name):
        return False
    readable = [day for cell in cells if read_compact_day(day := re.sub(STAMP, r"\1", cell))]
    # “Due” or “Posted” may head amounts, and a short amount may pass for a day.
    sure = re.search("dat|fecha|tag|dag|日", name) or all(len(cell) == 8 for cell in readable)
    return bool(sure) and len(readable) >= 0.8 * len(cells)


def _are_numbers(text: pl.Series, cells: list[str], share: float, name: str) -> bool:
    if not share:
        return False
    numbers = [cell for cell in cells if kind_of(cell) == "number"]
    measured = words.MONEY.search(name) or words.QUANTITY.search(name)
    if any(re.search(r"[.,'’][0-9]|[$£€¥]", cell) and "E+" not in cell for cell in numbers):
        fractions = sum(not cell.isdigit() for cell in numbers) / len(numbers)
        if measured or fractions >= 0.2 or share == 1:
            return share >= (0.3 if measured else 0.6) and (bool(measured) or not holds_any(text, "^0[0-9]+$"))
    if measured and not words.THING.search(name):
        return share >= 0.5 and not holds_any(text, "^(?:0[0-9]+|[0-9]{16,})$")
    return not _are_identifiers(text, numbers, name) and share >= 0.9


def _are_identifiers(text: pl.Series, whole_numbers: list[str], name: str) -> bool:
    if words.THING.search(name) or any(affix.is_lettered for cell in whole_numbers if (affix := number_affix(cell))):
        return True
    if min(map(len, whole_numbers)) >= 9 and all(cell.isdigit() for cell in whole_numbers):
        return True
    # Among plain numbers, “A123” is one more reference, not a number with a slip in it.
    return holds_any(text, IDENTIFYING_DIGITS + r"|[0-9][-/\p{L}].|\p{L}-?[0-9]|[0-9]\p{L}")

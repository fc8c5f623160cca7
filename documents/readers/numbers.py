"""Numbers as people write them. A cell is digits inside an affix: “(1,200.00 €)” is “1,200.00” in “(# €)”."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, cast

import polars as pl
from babel.core import get_global

from documents.readers.grid import spread
from documents.readers.options import Mark

MAX_SCALE = 18
# Of the 38 digits that a decimal holds, this leaves room to add up every row.
MAX_DIGITS = 31
# These patterns are shared by Python and polars.
GAPS = " '’`´\u00a0\u202f\u2009"
DIGITS = rf"[.,]?[0-9](?:[0-9.,{GAPS}]*[0-9])?"
AMBIGUOUS = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
SCIENTIFIC = r"^[-+]?[0-9](?:(?:[.,][0-9]+)?[eE](?:-[0-9]{1,2}|\+0?[0-9]|\+1[0-4])|\.[0-9]+[eE](?:[0-9]|1[0-4]))$"
ABBREVIATION_DOT = r"(\p{L})\."
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}


def _valid(mark: Mark, groups: str) -> str:
    group = f"[{groups}]"
    western = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"^-?(?:(?:[0-9]+|{western}|{indian})(?:[{mark}][0-9]+)?|[{mark}][0-9]+)$"


VALID = {mark: _valid(mark, OTHER[mark] + GAPS) for mark in OTHER}
# Patterns that a whole column may fit, the simplest first, each with its decimal mark and all the marks that it allows.
FORMS: list[tuple[str, Mark | None, str]] = [
    ("^-?[0-9]+$", ".", ""),
    *((rf"^-?[0-9]+(?:[{mark}][0-9]+)?$", mark, mark) for mark in OTHER),
    *((_valid(mark, OTHER[mark]), mark, ".,") for mark in OTHER),
    *((VALID[mark], mark, ".," + GAPS) for mark in OTHER),
    (f"^-?{DIGITS}$", None, ".," + GAPS),
]
ANY_VALID = "|".join(VALID.values())
_SIGNS = str.maketrans("−–—‒‐－△▲＋", "--------+", "\u200e\u200f\u202a\u202b\u202c")
# Signs that passed through the wrong encoding on their way. A “?” is left out: it may have been a minus.
_GARBLED = {"Â£": "£", "Â¥": "¥", "â‚¬": "€", "œ": "£", "ú": "£"}
_CURRENCY_SIGN = re.compile(r"[A-Z]{0,3}[$£¥€¢฿￥￡\u20a0-\u20c0]")
_CURRENCY_WORDS = {"kr", "zł", "kč", "ft", "lei", "fr", "sfr", "rs", "r", "rp", "rm", "tl", "s/", "euro", "eur", "kn"}
_CURRENCY_WORDS |= {"円", "元", "원", "руб", "р", "грн", "лв", "rmb", "ksh", "%"}
_SIDES = {"CR": "credit", "C": "credit", "H": "credit", "DR": "debit", "DB": "debit", "D": "debit", "S": "debit"}


class Affix(NamedTuple):
    negative: bool = False
    unit: str | None = None
    side: str | None = None

    @property
    def is_lettered(self) -> bool:
        """Such an affix could as well belong to a reference, as in “RM1001” or “12D”."""
        return bool(self.side or (self.unit and self.unit.isascii() and self.unit.isalpha()))


@functools.lru_cache(maxsize=4096)
def read_affix(affix: str) -> Affix | None:
    for garbled, sign in _GARBLED.items():
        affix = affix.replace(garbled, sign)
    before, _, after = affix.translate(_SIGNS).removeprefix("'").partition("#")
    # In “12,-” the dash stands for no cents.
    after = re.sub(r"^[.,]-{0,2}", "", after)
    signs = "".join(re.findall(r"[-+()]", before + after))
    if signs not in ("", "+", "-", "()", "(-)") or ("(" in signs and ("(" not in before or ")" not in after)):
        return None
    leading, trailing = (re.findall(r"[^-+().\s]+", part) for part in (before, after))
    side = _SIDES[trailing.pop().upper()] if trailing and trailing[-1].upper() in _SIDES else None
    if not side and leading and leading[0].upper() in ("CR", "DR"):
        side = _SIDES[leading.pop(0).upper()]
    units = leading + trailing
    if len(units) > 2 or not all(_is_unit(unit) for unit in units):
        return None
    return Affix(signs not in ("", "+"), max(units, key=len, default=None), side)


def _is_unit(word: str) -> bool:
    if _CURRENCY_SIGN.fullmatch(word) or word.lower() in _CURRENCY_WORDS:
        return True
    return len(word) == 3 and word.isupper() and word in get_global("all_currencies")


def is_currency(cell: str) -> bool:
    return len(cell) <= 4 and cell.upper() != "R" and _is_unit(cell)


def number_affix(cell: str) -> Affix | None:
    """The affix, if the cell is a number under either decimal mark."""
    if re.match(SCIENTIFIC, cell):
        return Affix()
    cell = re.sub(r"([^\W\d])\.", r"\1 ", cell[:80])
    digits = re.search(DIGITS, cell)
    if not digits or not re.match(ANY_VALID, digits[0]):
        return None
    return read_affix(cell.replace(digits[0], "#", 1))


def exact_text(number: float | Decimal | str) -> str:
    return format(Decimal(number), "f")


@dataclass
class Numbers:
    """A column of text taken apart, before its decimal mark is known."""

    digits: pl.Series
    # None when the digits, with their minus sign, are the whole of each cell.
    affixes: pl.Series | None
    # Cells that the file stores as numbers. They use a point whatever the text around them does.
    exact: pl.Series | None
    # Most columns are regular, and take short cuts: a mark that suits every cell, and the only marks that occur.
    fitting_mark: Mark | None = None
    marks: str = ".," + GAPS

    @classmethod
    def split(cls, text: pl.Series, exact: pl.Series | None = None) -> "Numbers":
        probe = spread(text, 200)
        for pattern, mark, marks in FORMS:
            if probe.str.contains(pattern).all():
                fits = text.str.contains(pattern)
                if fits.all():
                    return cls(text, None, exact, mark, marks)
                # The cells that ruled this form out spare a pass for most of the others.
                probe = pl.concat([probe, text.filter(~fits).head(200)])
        if holds_any(text, "[eE][-+0-9]"):
            powers = text.filter(text.str.contains(SCIENTIFIC)).unique()
            is_power = text.is_in(powers.implode()).fill_null(False)
            exact = is_power if exact is None else exact | is_power
            text = text.replace(powers, [exact_text(power.replace(",", ".")) for power in powers])
        if holds_any(text, ABBREVIATION_DOT):
            text = text.str.replace_all(ABBREVIATION_DOT, "$1 ")
        cell = pl.first()
        digits, affixes = text.to_frame().select(d=cell.str.extract(DIGITS, 0), a=cell.str.replace(DIGITS, "#"))
        return cls(digits.set(affixes.is_in(_unusable(affixes)).fill_null(False), None), affixes, exact)

    @functools.cached_property
    def meanings(self) -> Mapping[str, Affix]:
        if self.affixes is None:
            return {}
        found = self.affixes.filter(self.digits.is_not_null()).unique()
        return {affix: meaning for affix in found if (meaning := read_affix(affix))}

    @functools.cached_property
    def written(self) -> pl.Series:
        return self.digits if self.exact is None else self.digits.filter(~self.exact)

    @functools.cached_property
    def valid(self) -> dict[Mark, pl.Series]:
        checks = self.digits.to_frame().select(pl.first().str.contains(VALID[mark]).alias(mark) for mark in OTHER)
        return {mark: checks[mark] for mark in OTHER}

    def evidence(self) -> dict[Mark, int]:
        """For each mark, how many cells can be read only with it."""
        if mark := self.fitting_mark:
            return {} if not self.marks or holds_all(self.written, VALID[OTHER[mark]]) else {mark: 1}
        only = {mark: self.valid[mark] & ~self.valid[OTHER[mark]] for mark in OTHER}
        counts = {
            mark: int((cells if self.exact is None else cells & ~self.exact).sum()) for mark, cells in only.items()
        }
        return {mark: count for mark, count in counts.items() if count}

    def ambiguous(self) -> pl.Series:
        return self.written.filter(self.written.str.contains(AMBIGUOUS)) if self.marks else self.written.clear()

    def values(self, mark: Mark, negative_side: str = "debit") -> pl.Series:
        """Exact decimals, null where a cell cannot be read."""
        text = self._pointed(mark)
        sizes = text.str.len_bytes()
        scale = _most(sizes - text.str.find(".", literal=True) - 1) if self.marks else 0
        if scale > MAX_SCALE:
            # Rounding would change the number, so the cell is flagged.
            text = text.set(text.str.contains(rf"\.[0-9]{{{MAX_SCALE},}}[1-9]").fill_null(False), None)
            scale = min(_most(text.str.extract(r"\.(.*)").str.len_bytes()), MAX_SCALE)
        if _most(sizes) + scale > MAX_DIGITS:
            text = text.set(text.cast(pl.Decimal(MAX_DIGITS, scale), strict=False).is_null(), None)
        values = text.cast(pl.Decimal(38, scale), strict=False)
        negative = [affix for affix, is_ in self.meanings.items() if is_.negative or is_.side == negative_side]
        if self.affixes is None or not negative:
            return values
        return (-values).zip_with(self.affixes.is_in(negative).fill_null(False), values)

    def _pointed(self, mark: Mark) -> pl.Series:
        text = self.digits
        if len(groups := self.marks.replace(mark, "")) > 1:
            text = text.str.replace_all(f"[{groups}]", "")
        elif groups:
            text = text.str.replace_all(groups, "", literal=True)
        if mark == "," and mark in self.marks:
            text = text.str.replace(",", ".", literal=True)
        if mark != self.fitting_mark:
            text = text.set(~self.valid[mark].fill_null(False), None)
        return text if self.exact is None else self.digits.zip_with(self.exact, text)

    def units(self) -> pl.Series:
        assert self.affixes is not None
        units = {affix: meaning.unit for affix, meaning in self.meanings.items()}
        return self.affixes.replace_strict(units, default=None, return_dtype=pl.String)


def _most(sizes: pl.Series) -> int:
    return cast(int, sizes.max() or 0)


def _unusable(affixes: pl.Series) -> list[str]:
    return [affix for affix in affixes.drop_nulls().unique() if read_affix(affix) is None]


def holds_any(text: pl.Series, pattern: str) -> bool:
    # The first few cells usually settle it.
    return text.head(200).str.contains(pattern).any() or text.str.contains(pattern).any()


def holds_all(text: pl.Series, pattern: str) -> bool:
    return spread(text, 200).str.contains(pattern).all() and text.str.contains(pattern).all()

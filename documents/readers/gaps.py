"""Where a single space parts two columns of a lined-up report, rather than two words of a cell."""

import re

from documents.readers.kinds import kind_of
from documents.readers.numbers import is_currency, number_affix

SIDE = (
    r"(?:debits?|credits?|dr|cr|withdrawals?|deposits?|payments|receipts|(?:paid|money) (?:in|out)|soll|haben)"
    r"(?: amount)?(?: \(\w+\))?"
)
SIDES = re.compile(rf"(?i)\b{SIDE}( ){SIDE}(?:( )(?=balance|saldo)|(?!\S))")


def between_dashes(rule: str) -> set[int]:
    return {gap.start() for gap in re.finditer(r"(?<=[-=]{2}) (?=[-=])|(?<=[-=]) (?=[-=]{2})", rule)}


def under_headings(headings: str, rows: list[str]) -> set[int] | None:
    """The spaces in the headings that run down through every row. None if one may be inside a number."""
    spaces = (space.start() for space in re.finditer(r"(?<=\S) (?=\S)", headings))
    clear = {place for place in spaces if not any(row[place : place + 1].strip() for row in rows)}
    # An empty column shows nothing, but these are never one heading.
    sides = {found.start(group) for found in SIDES.finditer(headings) for group in (1, 2)} & clear
    gaps, is_shown = set(), bool(sides)
    for place in clear:
        pairs = [_beside(row, place) for row in rows]
        touching = [pair for pair in pairs if all(pair)]
        if all(_is_signed(*pair) for pair in touching):
            continue
        if all(re.search(r"[0-9] [0-9]{3}\b", text := " ".join(pair)) and number_affix(text) for pair in touching):
            return None
        gaps.add(place)
        is_padded = any(right and not left for left, right in pairs)
        is_shown = is_shown or is_padded or _parts_values(touching)
    # Without such a sign, it may be the space in a value of a fixed form, such as “Visa 4411”.
    return gaps | sides if is_shown else set()


def hides_a_side(headings: list[str]) -> bool:
    """Beside “Debit”, “Credit Qty” is an empty column's heading that has run into the next."""
    places = [place for place, heading in enumerate(headings) if re.fullmatch(SIDE, heading.lower())]
    if len(places) != 1:
        return False
    before, after = " ".join(headings[: places[0]]), " ".join(headings[places[0] + 1 :])
    return bool(re.search(rf"(?i) {SIDE}$", before) or re.match(rf"(?i){SIDE} ", after))


def _beside(row: str, place: int) -> tuple[str, str]:
    return row[:place].ljust(place).rpartition(" ")[2], row[place + 1 :].partition(" ")[0]


def _parts_values(pairs: list[tuple[str, str]]) -> bool:
    left, right = (set(side) for side in zip(*pairs, strict=True))
    if all(map(is_currency, left)):
        return True
    is_code = len(left) == 1 and "".join(right).isdigit()
    return not is_code and any(all(kind_of(cell) in ("number", "date") for cell in side) for side in (left, right))


def _is_signed(left: str, right: str) -> bool:
    """A minus or a CR stays with its amount."""
    affix = number_affix(f"{left} {right}")
    return bool(affix and (right.upper() in ("CR", "DR", "-") or left in ("-", "(", "$", "£", "€")))

"""Reports that were printed to a file, with their columns lined up by spaces.

Only its position says which column an amount is in, so a report whose cells do not line up is never read as rows.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby, takewhile, zip_longest
from typing import NamedTuple

from documents.readers import gaps, limits, words
from documents.readers.grid import Grid, frame_of, trimmed
from documents.readers.kinds import kind_of
from documents.readers.numbers import number_affix
from documents.readers.options import ask

HEAD_BYTES = 32_000
HEAD_LINES = 200
FEW_ROWS = 10
# Stands for a single space that is known to part two cells. Decoding has removed any from the file.
BREAK = "\0"
PIECE = re.compile(r"(?:[$£€] +(?=[-(]?[0-9]))?[^ \0]+(?: [^ \0]+)*")
DAY = r"[0-9]{1,4}[-/.][0-9A-Za-z]{1,3}[-/.][0-9]{2,4}"
CENTS = r"[-(]?[0-9][0-9.,]*[.,][0-9]{2}[-)]?"
AMOUNT = re.compile(CENTS + r"(?!\S)")
BESIDE_VALUE = re.compile(
    rf"(?<![^ ])({DAY}) (?![0-9]{{1,2}}:)|(\w[a-z]|[A-Za-z]{{4}}|[0-9]{{4}}|[.,][0-9]{{2}}) (?={CENTS}(?!\S))"
    rf"|(?<=  )({CENTS}) (?=[^\W\d]{{4}})"
)
SEPARATOR = re.compile(r"[\t;|]|,(?![0-9]| \w)|^(?!.*  ).*,\S")
RULE = re.compile(r"[-=_* ]+")
SENTENCE = re.compile(r"(?:[a-z]+ ){4}.*\w[.:?!]\s*$")
LABELS = (words.TOTAL, words.OPENING, words.CLOSING, words.INTERIM)


class Piece(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class Column:
    start: int
    end: int
    cells: list[str] = field(default_factory=list)
    heading: str = ""
    # The words of the heading's last line.
    heading_words: list[Piece] = field(default_factory=list)

    def overlap(self, piece: Piece) -> int:
        """Below zero, how far apart they are."""
        return min(self.end, piece.end) - max(self.start, piece.start)

    @property
    def holds_words(self) -> bool:
        return 2 * sum(kind_of(cell) == "text" for cell in self.cells[:50]) > len(self.cells[:50])

    def is_set_right(self, heading: Piece) -> bool:
        return self.holds_numbers and self.end == heading.end

    def is_set_left(self, heading: Piece) -> bool:
        return self.start == heading.start and not self.is_set_right(heading)

    @property
    def holds_numbers(self) -> bool:
        return bool(self.cells) and kind_of(self.cells[0]) == "number"

    @property
    def may_hide_another(self) -> bool:
        """A word above no cell may belong to this heading, as in “Net Amount”, or head an empty column."""
        is_side = re.fullmatch(gaps.SIDE, self.heading.lower())
        return bool(self.cells) and not is_side and any(self.overlap(word) <= 0 for word in self.heading_words)

    def can_take(self, other: "Column") -> bool:
        """Words go with words, and CR or a currency with an amount. A loose amount or minus goes with nothing."""
        cells = set(other.cells)
        if self.cells and (cells & {"-", "("} or any(re.fullmatch(CENTS, cell) for cell in cells)):
            return False
        are_affixes = all(not re.search("[0-9]", cell) and number_affix(f"1.00 {cell}") for cell in cells)
        return not self.cells or are_affixes != self.holds_words


def read_aligned(data: bytes, *, is_wanted: bool) -> Grid | None:
    """None if the text is no such report. Unless rows are wanted, a letter with a small table in it stays text."""
    head = _lines(data[:HEAD_BYTES].decode(errors="ignore"))[:HEAD_LINES]
    if (top := _find_headings(head)) is None:
        return None
    lines = _lines(data.decode())
    limits.check_shape(len(lines), 1)
    try:
        report = Report(lines, top)
        grid = report.grid()
    except ValueError:
        if is_wanted:
            raise
        return None
    if not is_wanted and report.is_in_a_paper():
        return None
    others = {_outline(lines[line - 1]) for line in grid.asides if not RULE.fullmatch(lines[line - 1])}
    if is_wanted or len(report.rows) > len(others) + 1:
        return grid
    if not report.is_dated and len(report.rows) < FEW_ROWS:
        return None
    question = (
        f"Line {top + 1} starts a table whose columns are lined up with spaces, but much of the file is other text. "
        "How should it be read?"
    )
    grid.questions.append(ask(question, {"As rows": {"aligned": True}, "As pages of text": {"aligned": False}}))
    return grid


def _lines(text: str) -> list[str]:
    return re.split(r"\r*\n|\r", text.replace("\f", ""))


def _pieces(line: str, stops: Iterable[int] = ()) -> list[Piece]:
    line = BESIDE_VALUE.sub(rf"\1\2\3{BREAK}", line.expandtabs())
    for stop in stops:
        if line[stop : stop + 1] == " ":
            line = line[:stop] + BREAK + line[stop + 1 :]
    return [Piece(*found.span(), found[0]) for found in PIECE.finditer(line)]


def _has_figure(pieces: list[Piece]) -> bool:
    return len(pieces) > 1 and any(kind_of(piece.text) == "number" for piece in reversed(pieces))


def _is_headings(line: str) -> bool:
    pieces = _pieces(line)
    is_worded = all(kind_of(piece.text) == "text" for piece in pieces) and not RULE.fullmatch(line)
    return len(pieces) > 1 and is_worded and not re.search(rf"[:;|]|,\S| ,|{DAY}|{CENTS}", line)


def _find_headings(lines: list[str]) -> int | None:
    """Of the lines of words that stand above figures, the one that is most like headings."""
    filled = [index for index, line in enumerate(lines) if line.strip() and not RULE.fullmatch(line)]
    if 2 * sum(bool(SEPARATOR.search(lines[index])) for index in filled) >= len(filled):
        return None
    merits = {}
    for place, index in enumerate(filled):
        if not _is_headings(lines[index]):
            continue
        below = [_pieces(lines[later]) for later in filled[place + 1 : place + 5]]
        named = sum(words.is_heading(piece.text) for piece in _pieces(lines[index]))
        if sum(map(_has_figure, below)) > 1 and (named or len(_pieces(lines[index])) > 2):
            merits[index] = named, len(_pieces(lines[index]))
    return max(merits, key=merits.__getitem__, default=None)


class Report:
    def __init__(self, lines: list[str], top: int) -> None:
        self.lines = lines
        # Headings may take two lines.
        near = [index for index in (top + 1, top - 1) if index >= 0 and _is_headings(lines[index])]
        self.headings = sorted([top, *near[:1]])
        self.top = self.headings[-1]
        self.titles = {_outline(line) for line in lines[: self.top + 1]}
        rule = lines[self.top + 1] if RULE.fullmatch(lines[self.top + 1]) else ""
        self.is_underlined = len(rule.split()) > 1
        self._split(dashed := gaps.between_dashes(rule))
        if not dashed:
            rows = [line.expandtabs() for index, line in enumerate(lines) if self._may_be_row(index)]
            found = gaps.under_headings(lines[self.top].expandtabs(), rows)
            if found is None:
                raise self._ragged()
            if found:
                self._split(found)

    def _split(self, stops: set[int]) -> None:
        self.pieces = [_pieces(line, stops) for line in self.lines]
        below = (index for index in range(self.top + 1, len(self.lines)) if _has_figure(self.pieces[index]))
        figures = [index for index in below if not self._is_title(index)]
        days = {index: _first_day(self.pieces[index]) for index in figures}
        usual, count = Counter(days.values()).most_common(1)[0] if days else (None, 0)
        self.is_dated = usual is not None and 2 * count > len(figures)
        # These lines say where the columns are. Totals and notes may reach across several.
        self.rows = {i for i in figures if (days[i] == usual if self.is_dated else not _is_total(self.pieces[i]))}

    def _may_be_row(self, index: int) -> bool:
        """An amount that touches the next cell is not yet seen as a figure."""
        if index in self.rows:
            return True
        pieces = self.pieces[index]
        has_amount = len(pieces) > 1 and AMOUNT.search(self.lines[index])
        return bool(has_amount) and not self._is_title(index) and not _is_total(pieces)

    def _is_title(self, index: int) -> bool:
        """Each page repeats the titles, with its own number."""
        return index <= self.top or _outline(self.lines[index]) in self.titles

    def is_in_a_paper(self) -> bool:
        above = range(self.headings[0])
        if any(words.PAPER.search(words.plain(piece.text)) for index in above for piece in _pieces(self.lines[index])):
            return True
        return len(self.rows) < FEW_ROWS and any(SENTENCE.search(self.lines[index]) for index in above)

    def grid(self) -> Grid:
        columns = self._columns()
        limits.check_shape(len(self.lines), len(columns))
        rows, asides = [], []
        for index, pieces in enumerate(self.pieces):
            cells = _cut(pieces, columns)
            if index == self.top:
                cells = [column.heading for column in columns]
            elif pieces and index not in self.rows and self._is_aside(index, cells, columns):
                asides.append(index + 1)
                cells = [" ".join(self.lines[index].split())]
            rows.append(cells)
        grid = trimmed(frame_of(rows, range(1, len(rows) + 1)))
        return Grid(grid, asides=asides, source={"format": "aligned"}, notices=self._notices(columns))

    def _notices(self, columns: list[Column]) -> list[str]:
        doubtful = ", ".join(f"“{column.heading}”" for column in columns if column.may_hide_another)
        if self.is_underlined or not doubtful:
            return []
        return [f"Some words of these headings stand above no values, and may head an empty column: {doubtful}."]

    def _is_aside(self, index: int, cells: list[str], columns: list[Column]) -> bool:
        if self._is_title(index) or RULE.fullmatch(self.lines[index]):
            return True
        values = "".join(cell for cell, column in zip(cells, columns, strict=True) if not column.holds_words)
        lines_up = len({piece.start for piece in self.pieces[index]} & {column.start for column in columns}) > 1
        continues = self.is_dated and not cells[0] and not values
        # Headings of another table tell what the lines under them are.
        return not (re.search("[0-9]", values) or lines_up or continues or _is_headings(self.lines[index]))

    def _columns(self) -> list[Column]:
        columns: list[Column] = []
        for piece in sorted(piece for index in self.rows for piece in self.pieces[index]):
            if not columns or piece.start > columns[-1].end:
                columns.append(Column(piece.start, piece.end))
            columns[-1].end = max(columns[-1].end, piece.end)
            columns[-1].cells.append(piece.text)
        if not columns:
            raise self._ragged()
        for index in reversed(self.headings):
            self._name(columns, self.pieces[index], is_upper=index != self.top)
        columns = self._joined(sorted(columns, key=lambda column: column.start))
        if gaps.hides_a_side([column.heading for column in columns]):
            raise self._ragged()
        return columns

    def _name(self, columns: list[Column], headings: list[Piece], *, is_upper: bool) -> None:
        places = []
        for heading in [part for piece in headings for part in self._parted(piece, columns)]:
            if all(column.overlap(heading) <= 0 for column in columns):
                columns.append(Column(heading.start, heading.end))
            places.append(place := _nearest(heading, columns))
            columns[place].heading = f"{heading.text} {columns[place].heading}".strip()
            columns[place].heading_words += [] if is_upper else _words(heading)
        if len(set(places)) < len(places) and not is_upper:
            raise self._ragged()

    def _parted(self, headings: Piece, columns: list[Column]) -> list[Piece]:
        """Headings too may be only one space apart. A word above no cell goes by how its neighbours are aligned."""
        runs = _runs(_words(headings), lambda word: _below(word, columns))
        if len(covered := [(column, run) for column, run in runs if column]) == 1:
            only, run = covered[0]
            after = headings.text[run.end - headings.start :].strip().lower()
            precedes_side = only.is_set_right(run) and re.fullmatch(gaps.SIDE, after)
            if not precedes_side and (only.holds_numbers or not only.is_set_left(run)):
                return [headings]
        owners = {}
        for place, (column, run) in enumerate(runs):
            if column is None:
                left = [one for one, last in runs[:place][-1:] if one and not one.is_set_right(last)]
                right = [one for one, first in runs[place + 1 :][:1] if one and not one.is_set_left(first)]
                if left and right and not words.IDENTIFIER.fullmatch(words.plain(run.text)):
                    raise self._ragged()
                column = next(iter(left + right), None)
            owners[run] = column
        return [run for _, run in _runs(list(owners), owners.__getitem__)]

    def _joined(self, columns: list[Column]) -> list[Column]:
        """Cells without a heading above them belong to a column beside them, if they can."""
        joined = columns[:1]
        for column, right in zip_longest(columns[1:], columns[2:]):
            left = joined[-1]
            if column.heading:
                joined.append(column)
                continue
            if right and not right.cells and column.holds_words:
                # Words start to the left of a centred heading.
                right.start, right.cells = column.start, column.cells
                continue
            if not left.can_take(column):
                raise self._ragged()
            left.end, left.cells = column.end, left.cells or column.cells
        return joined

    def _ragged(self) -> ValueError:
        return ValueError(
            f"The columns are set apart by spaces, but the values do not line up under the headings on line "
            f"{self.top + 1}. Export the report as CSV or as a workbook."
        )


def _outline(line: str) -> str:
    """An amount is kept as it is, so that a row is never taken for a title."""
    return " ".join((line if AMOUNT.search(line) else re.sub("[0-9]+", "9", line)).split())


def _first_day(pieces: list[Piece]) -> int | None:
    return next((piece.start for piece in pieces if kind_of(piece.text) == "date"), None)


def _is_total(pieces: list[Piece]) -> bool:
    label = words.plain(" ".join(piece.text for piece in takewhile(lambda each: kind_of(each.text) == "text", pieces)))
    return any(pattern.search(label) for pattern in LABELS)


def _words(piece: Piece) -> list[Piece]:
    return [
        Piece(piece.start + word.start(), piece.start + word.end(), word[0]) for word in re.finditer(r"\S+", piece.text)
    ]


def _nearest(piece: Piece, columns: list[Column]) -> int:
    return max(range(len(columns)), key=lambda place: columns[place].overlap(piece))


def _below(word: Piece, columns: list[Column]) -> Column | None:
    column = columns[_nearest(word, columns)]
    return column if column.overlap(word) > 0 else None


def _runs(pieces: list[Piece], owner: Callable[[Piece], Column | None]) -> list[tuple[Column | None, Piece]]:
    """Joins the neighbours that have the same owner."""
    groups = [(column, list(group)) for column, group in groupby(pieces, key=owner)]
    return [(column, Piece(run[0].start, run[-1].end, " ".join(each.text for each in run))) for column, run in groups]


def _cut(pieces: list[Piece], columns: list[Column]) -> list[str]:
    cells = [""] * len(columns)
    for piece in pieces:
        place = _nearest(piece, columns)
        # Joined by a space, 2 and 150.00 would be read as one number.
        are_numbers = cells[place][-1:].isdigit() and kind_of(cells[place].strip()) == kind_of(piece.text) == "number"
        cells[place] += f" | {piece.text}" if are_numbers else f" {piece.text}"
    return [cell.strip() for cell in cells]

"""Finds the table in a grid: the shape of its rows, and the line with its headings."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from documents.readers import words
from documents.readers.grid import LINE, WIDTH, Grid, Row, spread
from documents.readers.kinds import Kind, kind_of

HEAD_LINES = 120
LABEL = re.compile(r":$|: +[0-9]")
Lines = list[tuple[int, Row]]


def filled(row: Row) -> int:
    return len(row) - row.count(None)


def has_value(row: Row) -> bool:
    return any(cell and kind_of(cell) in ("number", "date") for cell in row)


@dataclass
class Shape:
    """What the rows of the table have in common."""

    # The columns that hold numbers or dates.
    values: dict[int, Kind]
    # The columns that are nearly always filled.
    usual: set[int]
    # How many cells a row fills.
    typical: int

    @classmethod
    def of(cls, rows: list[Row]) -> "Shape":
        if not rows:
            return cls({}, set(), 0)
        valued = [row for row in rows if has_value(row)]
        widest = max(map(filled, rows))
        if sum(2 * filled(row) > widest for row in rows) > 10 * len(valued):
            valued = []
        # Full rows outvote titles and notes, even where those are more.
        votes: dict[int, Counter[Kind]] = defaultdict(Counter)
        sizes: Counter[int] = Counter()
        for row in valued or rows:
            size = filled(row)
            sizes[size] += size**2
            for place, cell in enumerate(row):
                if cell:
                    votes[place][kind_of(cell)] += size**2
        usual = {place for place, kinds in votes.items() if kinds.total() >= 0.7 * sizes.total()}
        values: dict[int, Kind] = {}
        for place, kinds in votes.items():
            kind: Kind = "date" if kinds["date"] >= kinds["number"] else "number"
            if valued and kinds[kind] and kinds[kind] >= kinds["text"] + kinds["boolean"]:
                values[place] = kind
                # Totals and notes have no date, and in a short table they are many.
                if kind == "date" and kinds.total() >= 0.5 * sizes.total():
                    usual.add(place)
        return cls(values, usual, sizes.most_common(1)[0][0])

    def tally(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells are the number or date expected, and how many are something else."""
        kinds = [(kind_of(cell), kind) for place, kind in self.values.items() if (cell := row[place])]
        agreeing = sum(found == kind for found, kind in kinds)
        return agreeing, sum(found != "missing" for found, _ in kinds) - agreeing

    def fits(self, row: Row) -> bool:
        agreeing, differing = self.tally(row)
        return agreeing > differing and 2 * filled(row) > self.typical

    def is_headed_by(self, row: Row) -> bool:
        """Whether the row is about as full as the table, with words or periods above all its numbers and dates."""
        cells = [cell for place in self.values if (cell := row[place])]
        unnamed = sum(not row[place] for place in self.values.keys() & self.usual)
        if not cells or unnamed > len(cells) / 2 or filled(row) < 0.6 * self.typical:
            return False
        if _states_facts(row):
            return False
        agreeing = self.tally(row)[0]
        if not agreeing:
            return not all(kind_of(cell) == "missing" for cell in cells)
        # Years, months and days overdue head columns too.
        periods = [int(cell) for cell in cells if re.fullmatch(r"[1-9][0-9]{0,3}", cell)]
        if agreeing != len(periods):
            return False
        named = _heading_words(row)
        if agreeing < len(cells):
            return named > 1 and 2 * agreeing <= len(cells)
        is_run = {abs(a - b) for a, b in pairwise(periods)} == {1}
        if not row[0] and len(periods) > 2 and periods == sorted(set(periods) & set(range(1950, 2100))):
            return True
        if all(1990 <= period < 2100 for period in periods):
            return is_run or bool(named)
        return is_run and bool(named) and len(periods) > 2 and periods[0] == 1


@dataclass
class Header:
    shape: Shape
    # The line of the headings, or without any the line before the first row.
    line: int = 0
    cells: Row | None = None
    # How many fields the line has, in a delimited file.
    width: int | None = None

    @property
    def is_recognised(self) -> bool:
        return bool(self.cells and _heading_words(self.cells))


def numbered(cells: pl.DataFrame) -> Lines:
    return list(zip(cells[LINE], cells.select(pl.col(pl.String)).rows(), strict=True))


def find_header(grid: Grid, line: int | None) -> Header:
    cells = grid.cells.filter(pl.col(LINE) >= line) if line else grid.cells
    lines = [(number, row) for number, row in numbered(cells.head(HEAD_LINES * 10)) if filled(row)][:HEAD_LINES]
    later = numbered(cells[spread(pl.int_range(HEAD_LINES, max(len(cells), HEAD_LINES), eager=True), 60)])
    lines = lines if line is not None else _after_cover(lines)
    rows = [row for _, row in lines + later if filled(row)]
    if line is not None:
        if line and not (lines and lines[0][0] == line):
            raise ValueError(f"Line {line} is empty or past the end of the file, so it cannot hold the headings.")
        header = Header(Shape.of(rows[1:]), *lines[0]) if line else Header(Shape.of(rows))
    else:
        shape = Shape.of(rows)
        header = _above_values(lines, shape) if shape.values else _above_text(lines, shape)
    if header.cells and WIDTH in cells.columns:
        header.width = cells.head(HEAD_LINES * 10).filter(pl.col(LINE) == header.line)[WIDTH][0]
    return header


def _heading_words(row: Row) -> int:
    return sum(words.is_heading(cell) for cell in row if cell and not LABEL.search(cell) and kind_of(cell) == "text")


def _states_facts(row: Row) -> bool:
    """“Account: 123” is no heading, however many like it stand side by side."""
    cells = list(filter(None, row))
    return all(re.search(r": +\S", cell) for cell in cells) and any(re.search(r": +[0-9]", cell) for cell in cells)


def _after_cover(lines: Lines) -> Lines:
    """A statement may open with a table of one row, about the account, that is wider than the table proper."""
    valued = [place for place, (_, row) in enumerate(lines) if has_value(row)]
    for place in range(valued[0] + 1, valued[1]) if len(valued) > 2 else ():
        is_apart = lines[place][0] - lines[valued[0]][0] > place - valued[0]
        # A control record, such as DATEV's, has no headings of its own and no blank line below.
        if _heading_words(lines[place][1]) > 1 and (is_apart or valued[0] == 0):
            is_repeated = any(row == lines[place][1] for _, row in lines[: valued[0]])
            is_other = filled(lines[place][1]) != filled(lines[valued[0]][1]) and not is_repeated
            return lines[place:] if is_other and filled(lines[place][1]) >= filled(lines[valued[1]][1]) else lines
    return lines


def _above_values(lines: Lines, shape: Shape) -> Header:
    headings = [place for place, (_, row) in enumerate(lines) if shape.is_headed_by(row)]
    fitting = [place for place, (_, row) in enumerate(lines) if shape.fits(row) and place not in headings]
    first = fitting[0] if fitting else len(lines)
    above = [place for place in headings if place < first]
    # A few lines of a summary may look like rows. Headings below them must be beyond doubt.
    below = [
        place
        for place in headings
        if place > first
        and (_heading_words(lines[place][1]) > 1 or lines[place][0] > lines[place - 1][0] + 1)
        and not has_value(lines[place][1])
        and sum(row < place for row in fitting) <= min(4, sum(row > place for row in fitting) * 4)
    ]
    if not above and not below:
        # Headings may leave most columns unnamed.
        above = [p for p in range(first)[-1:] if _heading_words(lines[p][1]) > 1 and not has_value(lines[p][1])]
    if candidates := above or below[:1]:
        best = max(candidates, key=lambda place: _merit(lines[place][1]))
        return Header(shape, lines[best][0], _completed(lines, best))
    full = (
        number for number, row in lines if shape.fits(row) or (filled(row) >= shape.typical and not _states_facts(row))
    )
    start = next(full, 1)
    return Header(shape, start - 1)


def _completed(lines: Lines, place: int) -> Row:
    """Under two lines of headings, one that spans both is written on the upper line only."""
    (number, row), (upper_number, upper) = lines[place], lines[place - 1]
    if upper_number != number - 1 or _heading_words(upper) < 2 or has_value(upper):
        return row
    return [cell or above for cell, above in zip(row, upper, strict=True)]


def _merit(row: Row) -> tuple[bool, int, int]:
    return not has_value(row), _heading_words(row), len(set(row) - {None})


def _above_text(lines: Lines, shape: Shape) -> Header:
    full = [(number, row) for number, row in lines if filled(row) >= 0.6 * shape.typical]
    if not full:
        return Header(shape)
    number, first = max(full[:3], key=lambda line: _heading_words(line[1]) > max(1, _heading_words(full[0][1])))
    rest = [row for line, row in full if line > number and row != first]
    # A heading does not come up again among its own values, nor follow their pattern of digits.
    alike = any(
        cell and (kind_of(cell) != "text" or any(_pattern(row[place]) == _pattern(cell) for row in rest))
        for place, cell in enumerate(first)
    )
    return Header(shape, number - 1) if alike and not _heading_words(first) else Header(shape, number, first)


def _pattern(cell: str | None) -> str:
    return re.sub(r"\d+", "9", cell or "")


def column_names(headings: Row) -> list[str]:
    """Tidy and different from each other. An unnamed column is named by its position."""
    names = [" ".join((cell or "").replace("\ufeff", "").split())[:200] for cell in headings]
    names = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    taken, reserved = {LINE, WIDTH}, set(names)
    unique = []
    for name in names:
        # polars would take such a name for a pattern or a wildcard.
        name = f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
        choice, count = name, 1
        while choice in taken or (count > 1 and choice in reserved):
            count += 1
            choice = f"{name}_{count}"
        taken.add(choice)
        unique.append(choice)
    return unique

"""Looks closely, in Python, at the few lines that polars finds unlike the others."""

import functools
import re

import polars as pl

from documents.readers import words
from documents.readers.dates import LOOKS_NUMERIC
from documents.readers.grid import LINE, Row, spread
from documents.readers.header import Header, Shape, filled, has_value, numbered
from documents.readers.kinds import kind_of
from documents.readers.numbers import Numbers
from documents.readers.options import Question, ask

EDGE_LINES = 40
TOTAL = "A total, not a row."


class Sieve:
    """Gives each line that is not a row its reason. A line that may be a row is kept, or asked about."""

    def __init__(self, rows: pl.DataFrame, header: Header, kept: set[int], gaps: set[int], has_end: bool) -> None:
        self.rows, self.header, self.kept, self.gaps, self.has_end = rows, header, kept, gaps, has_end
        self.shape: Shape = header.shape
        self.reasons: dict[int, str] = {}
        self.continuations: dict[int, dict[int, str]] = {}
        self.questions: list[Question] = []
        self.dates = [p for p, kind in sorted(self.shape.values.items()) if kind == "date" and p in self.shape.usual]
        self.amounts = [place for place, kind in self.shape.values.items() if kind == "number"]
        self.totals: list[int] = []
        self.continued: tuple[int, int] = (-2, 0)

    def run(self) -> None:
        indexes = self._suspects()
        suspects = [(index, *line) for index, line in zip(indexes, numbered(self.rows[indexes]), strict=True)]
        self.edges = [row for index, _, row in suspects if self._is_at_edge(index)]
        self.tail = len(self.rows)
        for index, _, row in reversed(suspects):
            if index < self.tail - 1 or (self._is_ordinary(row) and not self._after_summary(index)):
                break
            self.tail = index
        for index, line, row in suspects:
            if line not in self.kept and (reason := self._reason(index, line, row)):
                self.reasons[line] = reason

    def _suspects(self) -> list[int]:
        index = pl.int_range(pl.len())
        tests = [(index < 3) | (index >= pl.len() - EDGE_LINES)]
        if self.dates:
            days = self.rows[str(self.dates[0])]
            if spread(days, 100).str.contains(LOOKS_NUMERIC).mean() > 0.5:  # type: ignore[operator]
                tests.append(~pl.col(days.name).str.contains(LOOKS_NUMERIC))
            else:
                tests.append(~pl.col(days.name).is_in([d for d in days.drop_nulls().unique() if kind_of(d) == "date"]))
        else:
            tests += [pl.col(str(place)).is_null() for place in sorted(self.shape.usual)[:3]]
            tests += [
                ~pl.col(str(place)).str.contains("[0-9]") for place in self.shape.values.keys() & self.shape.usual
            ]
            if self.header.cells:
                tests += [pl.col(str(p)).eq_missing(cell) for p, cell in enumerate(self.header.cells) if cell][:1]
        labels = [name for name in self.rows.select(pl.col(pl.String)).columns if int(name) not in self.shape.values]
        tests += [pl.col(name).str.contains(words.MAYBE_TOTAL).fill_null(False) for name in labels[:3]]
        return self.rows.select(pl.any_horizontal(tests).fill_null(True).arg_true()).to_series().to_list()

    def _is_at_edge(self, index: int) -> bool:
        return index < 2 or index >= len(self.rows) - 4

    def _is_ordinary(self, row: Row) -> bool:
        return self.shape.fits(row) if self.shape.values else 2 * filled(row) > self.shape.typical

    def _after_summary(self, index: int) -> bool:
        """Whether the line is the one row of a small table under the main one, such as a summary of balances."""
        if index < 2:
            return False
        line, above = numbered(self.rows.slice(index - 1, 1))[0]
        return line - 1 in self.gaps and self._is_other_header(above) and not self._is_dated(self._row(index))

    def _row(self, index: int) -> Row:
        return numbered(self.rows.slice(index, 1))[0][1]

    def _is_dated(self, row: Row) -> bool:
        return any(cell and kind_of(cell) == "date" for cell in (row[place] for place in self.dates))

    def _is_header(self, row: Row) -> bool:
        return self.header.cells is not None and _letters(row) == _letters(self.header.cells)

    def _is_other_header(self, row: Row) -> bool:
        headings = sum(words.is_heading(cell) for cell in row if cell)
        return headings > 1 and not has_value(row) and self.shape.tally(row)[1] > 0 and not self._is_header(row)

    def _reason(self, index: int, line: int, row: Row) -> str | None:
        if self._is_header(row):
            return "The headings again."
        if self.shape.typical == 1 and not self.shape.values:
            return None
        if reason := self._as_balance(index, row) or self._as_total(index, line, row):
            return reason
        if self.shape.typical == 1:
            return None
        if index < self.tail and self._is_other_header(row) and self.shape.is_headed_by(row):
            return self._as_second_header(index, line)
        if not has_value(row) and (reason := self._as_continuation(index, line, row)):
            return reason
        return self._as_note(index, line, row)

    def _as_balance(self, index: int, row: Row) -> str | None:
        if not _says(row, words.OPENING) and not _says(row, words.CLOSING):
            return None
        # A ledger may book its opening balance as an entry like any other. A statement also has a closing one.
        is_statement = any(_says(edge, words.CLOSING) for edge in self.edges)
        lacks_cells = any(not row[place] for place in self.shape.usual & self.shape.values.keys())
        if (self.dates and not self._is_dated(row)) or (self._is_at_edge(index) and (is_statement or lacks_cells)):
            return "A balance, not a row."
        return None

    def _as_total(self, index: int, line: int, row: Row) -> str | None:
        if not any(cell and kind_of(cell) == "number" for cell in (row[place] for place in self.amounts)):
            return None
        texts = [cell for cell in row if cell and kind_of(cell) == "text"]
        only_total, dated = _says(row, words.ONLY_TOTAL), self._is_dated(row)
        lacking = sum(not row[place] for place in self.shape.usual)
        undated = bool(self.dates) and not dated
        labelled = _says(row, words.TOTAL) and len(texts) <= 2
        if labelled and (undated and (only_total or lacking or self.shape.tally(row)[1] == filled(row) - 1 > 0)):
            return self._total(index)
        if only_total and not dated and (lacking or self.shape.tally(row)[1]):
            return self._total(index)
        bare = not dated and lacking and len(texts) <= (1 if undated or index >= self.tail - 1 else 0)
        if (only_total or (labelled and not dated) or bare) and self._adds_up(index, 1 if only_total else 2):
            return self._total(index)
        is_last = index >= min(self.tail, len(self.rows) - 1)
        if is_last and not dated and index and (only_total or (bare and not texts and len(self.shape.usual) > 2)):
            question = (
                f"Line {line} ({' '.join(filter(None, row))[:80]}) looks like a total, but the rows above it do not "
                "add up to it. Is it a total?"
            )
            choices = {"Yes, leave it out": {"lines": {line: "skip"}}, "No, it is a row": {"lines": {line: "keep"}}}
            self.questions.append(ask(question, choices))
        return None

    def _total(self, index: int) -> str:
        self.totals.append(index)
        return TOTAL

    @functools.cached_property
    def _running_sums(self) -> list[pl.Series]:
        sums = []
        for place in self.amounts:
            numbers = Numbers.split(self.rows[str(place)])
            evidence = numbers.evidence()
            sums.append(numbers.values(max(evidence, key=evidence.__getitem__, default=".")).fill_null(0).cum_sum())
        return sums

    def _adds_up(self, index: int, fewest_rows: int) -> bool:
        """Whether an amount on the line is the sum of the rows since the last total, or of all rows."""
        start = self.totals[-1] if self.totals else -1
        for sums in self._running_sums if index else ():
            amount, above = sums[index] - sums[index - 1], sums[index - 1]
            section = above - (sums[start] if start >= 0 else 0)
            if amount and amount == section and index - start > fewest_rows:
                return True
            is_grand = index >= self.tail - 1 and self.totals
            if is_grand and amount == above - sum(sums[i] - (sums[i - 1] if i else 0) for i in self.totals) != 0:
                return True
        return False

    def _as_second_header(self, index: int, line: int) -> str:
        if index == 0:
            return "A second line of headings."
        if not self.has_end:
            question = f"Line {line} starts another table, with different headings. Which rows should be read?"
            choices: dict[str, dict[str, object]] = {
                "The table above it": {"last_row": line - 1},
                "The table that starts there": {"header_row": line},
                "Both: the columns are the same": {"lines": {line: "skip"}},
            }
            self.questions.append(ask(question, choices))
        return "The headings of another table."

    def _as_continuation(self, index: int, line: int, row: Row) -> str | None:
        """Some banks spill a long description onto a line of its own."""
        if not self.dates or not index or row[0] or any(row[place] for place in self.shape.values):
            return None
        above = self.rows[LINE][index - 1]
        owner = self.continued[1] if self.continued[0] == index - 1 else above
        if line - 1 in self.gaps or owner in self.reasons or filled(row) > 2 or _says(row, words.ONLY_TOTAL):
            return None
        self.continued = (index, owner)
        for place, cell in enumerate(row):
            if cell:
                texts = self.continuations.setdefault(place, {})
                texts[owner] = f"{texts.get(owner, '')} {cell}".lstrip()
        return f"Its text continues line {owner}, and was added there."

    def _as_note(self, index: int, line: int, row: Row) -> str | None:
        agreeing, differing = self.shape.tally(row)
        first = next(cell for cell in row if cell)
        is_sparse = filled(row) == 1 or 2 * filled(row) <= self.shape.typical
        is_prose = bool(re.search(r"^[*#=_-]|:|\S+ \S+ \S+ \S+|^(?i:end of|page \d)", first))
        if index >= self.tail:
            is_apart = any(number - 1 in self.gaps for number in self.rows[LINE][self.tail : index + 1])
            if is_sparse and (differing or (not agreeing and (is_prose or is_apart))):
                return "A note below the table."
            if is_apart and self.tail and not self._is_dated(row) and (differing or self.dates):
                return "A note below the table."
            if not agreeing and differing and filled(row) < self.shape.typical:
                return "A note below the table."
        elif not agreeing and self.shape.values and filled(row) == 1 and (differing or first.startswith("#")):
            return "A heading or note between the rows."
        if index == 0 and self.header.cells and differing and not has_value(row) and filled(row) < self.shape.typical:
            return "A second line of headings."
        return None


def _letters(row: Row) -> list[str]:
    return [(cell or "").lstrip("\ufeff").strip('"').lower() for cell in row]


def _says(row: Row, label: re.Pattern[str]) -> bool:
    return any(label.search(words.plain(cell)) for cell in row if cell and len(cell) < 60 and kind_of(cell) == "text")

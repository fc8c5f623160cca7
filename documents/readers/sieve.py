"""Looks closely, in Python, at the few lines that polars finds unlike the others.

A line with an amount is left out only when it shows what else it is. If it is merely odd, it is kept or asked about.
"""

import re
from dataclasses import dataclass

import polars as pl

from documents.readers import words
from documents.readers.dates import LOOKS_NUMERIC
from documents.readers.grid import LINE, WIDTH, Row, spread
from documents.readers.header import Header, filled, has_value, numbered
from documents.readers.kinds import kind_of
from documents.readers.numbers import holds_all, is_currency
from documents.readers.options import Question, ask, ask_about_line
from documents.readers.totals import Totals

EDGE_LINES = 40
PROSE = re.compile(r"^[*#=_-]|:|\S+ \S+ \S+ \S+|^(?i:end of|page \d|generated|printed|exported)|^\d+ \w+$")
RULED = re.compile(r"[-=_*+:|` ]+")
BELOW = "A note below the table."
CONTROL = "A control record, not a row."


@dataclass
class Suspect:
    index: int
    line: int
    row: Row
    # Its cells that are words, but not a currency.
    labels: list[str]
    has_amount: bool
    is_dated: bool
    # Whether it has words where the table has its dates.
    is_misdated: bool
    # How many of the cells that rows nearly always fill are empty.
    lacking: int

    def says(self, label: re.Pattern[str]) -> bool:
        return any(label.search(words.plain(cell)) for cell in self.labels if len(cell) < 80)


class Sieve:
    def __init__(self, rows: pl.DataFrame, header: Header, gaps: set[int]) -> None:
        self.rows, self.header, self.shape, self.gaps = rows, header, header.shape, gaps
        values = sorted(self.shape.values.items())
        self.dates = [place for place, kind in values if kind == "date" and place in self.shape.usual][:1]
        self.amounts = [place for place, kind in values if kind == "number" and not self._holds_identifiers(place)]
        self.totals = Totals([rows[str(place)] for place in self.amounts])
        self.reasons: dict[int, str] = {}
        # By column, the text to add to each line.
        self.continuations: dict[int, dict[int, str]] = {}
        self.continued: dict[int, int] = {}
        self.questions: list[Question] = []
        indexes = self._unlike_the_others()
        self.suspects = [self._examine(i, *line) for i, line in zip(indexes, numbered(rows[indexes]), strict=True)]
        self.is_statement = any(self._is_at_edge(one) and one.says(words.CLOSING) for one in self.suspects)
        self.tail = self._find_tail()
        titles = (one for one in self.suspects if one.index >= self.tail and self._is_other_header(one.row))
        # Under the last ordinary row, other headings start a summary.
        self.footer = next((title.index for title in titles if self.dates or self._is_apart(title)), len(rows))

    def run(self, kept: set[int]) -> None:
        for suspect in self.suspects:
            if suspect.line not in kept and (reason := self._reason(suspect)):
                self.reasons[suspect.line] = reason

    def _holds_identifiers(self, place: int) -> bool:
        name = self._heading(place)
        is_thing = words.THING.search(name) and not words.MONEY.search(name)
        return words.names_identifier(name) or bool(is_thing and holds_all(self.rows[str(place)], "^[0-9]+$"))

    def _heading(self, place: int) -> str:
        return words.plain(self.header.cells[place] or "") if self.header.cells else ""

    def _unlike_the_others(self) -> list[int]:
        index = pl.int_range(pl.len())
        tests = [(index < 3) | (index >= len(self.rows) - EDGE_LINES)]
        if self.dates:
            days = self.rows[str(self.dates[0])]
            if spread(days, 100).str.contains(LOOKS_NUMERIC).sum() > 50:
                tests.append(~pl.col(days.name).str.contains(LOOKS_NUMERIC))
            else:
                tests.append(~pl.col(days.name).is_in([d for d in days.drop_nulls().unique() if kind_of(d) == "date"]))
        else:
            tests += [pl.col(str(place)).is_null() for place in sorted(self.shape.usual)[:3]]
            tests += [~pl.col(str(p)).str.contains("[0-9]") for p in self.shape.values if p in self.shape.usual]
            tests += [pl.col(str(p)) == cell for p, cell in enumerate(self.header.cells or ()) if cell][:1]
        labels = [name for name in self.rows.select(pl.col(pl.String)).columns if int(name) not in self.shape.values]
        tests += [pl.col(name).str.contains(words.MAYBE_TOTAL).fill_null(False) for name in labels[:3]]
        return self.rows.lazy().select(pl.any_horizontal(tests).fill_null(True).arg_true()).collect()[:, 0].to_list()

    def _examine(self, index: int, line: int, row: Row) -> Suspect:
        kinds = [cell and kind_of(cell) for cell in row]
        return Suspect(
            index,
            line,
            row,
            labels=[cell for cell in row if cell and kind_of(cell) == "text" and not is_currency(cell)],
            has_amount=any(kinds[place] == "number" for place in self.amounts),
            is_dated=any(kinds[place] == "date" for place in self.dates),
            is_misdated=any(kinds[place] == "text" for place in self.dates),
            lacking=sum(not row[place] for place in self.shape.usual),
        )

    def _find_tail(self) -> int:
        """Where the lines after the last ordinary row begin."""
        tail = len(self.rows)
        for suspect in reversed(self.suspects[-EDGE_LINES:]):
            if suspect.is_dated if self.dates else self._is_ordinary(suspect):
                break
            tail = suspect.index
        return tail

    def _is_ordinary(self, suspect: Suspect) -> bool:
        if self.shape.values:
            # Below a blank line, a number is more often a bank account or a telephone.
            may_lack = 0 if suspect.line - 1 in self.gaps else 1
            return self.shape.fits(suspect.row) and not suspect.says(words.ONLY_TOTAL) and suspect.lacking <= may_lack
        return 2 * filled(suspect.row) > self.shape.typical

    def _is_at_edge(self, suspect: Suspect) -> bool:
        return suspect.index < 2 or suspect.index >= len(self.rows) - 4

    def _is_apart(self, suspect: Suspect) -> bool:
        """Whether a blank line parts it from the last ordinary row."""
        lines = self.rows[LINE][self.tail : suspect.index + 1] if self.tail else ()
        return any(line - 1 in self.gaps for line in lines)

    def _is_other_header(self, row: Row) -> bool:
        headings = sum(words.is_heading(cell) for cell in row if cell)
        return headings > 1 and not has_value(row) and self.shape.tally(row)[1] > 0 and not self._is_header(row)

    def _is_header(self, row: Row) -> bool:
        return self.header.cells is not None and _letters(row) == _letters(self.header.cells)

    def _reason(self, suspect: Suspect) -> str | None:
        if self._is_header(suspect.row):
            return "The headings again."
        cells = [cell for cell in suspect.row if cell]
        if all(map(RULED.fullmatch, cells)) and (len(cells) > 1 or len(cells[0]) > 2):
            return "A ruled line."
        if self.shape.typical == 1 and not self.shape.values:
            return None
        if suspect.index >= self.footer:
            return "A summary below the table."
        if self._is_control_record(suspect):
            return CONTROL
        if self._is_balance(suspect):
            return "A balance, not a row."
        if suspect.has_amount and self._is_total(suspect):
            self.totals.found.append(suspect.index)
            return "A total, not a row."
        if self.shape.typical == 1 or suspect.is_dated:
            return None
        if suspect.has_amount:
            return self._as_odd_amount(suspect)
        return self._as_second_header(suspect) or self._as_continuation(suspect) or self._as_note(suspect)

    def _is_control_record(self, suspect: Suspect) -> bool:
        """Where each line starts with a code for its kind, the trailers have other codes and other fields."""
        if not (self.dates and 1 < self.tail <= suspect.index and WIDTH in self.rows.columns):
            return False
        if not re.fullmatch("[A-Z0-9]{1,3}", suspect.row[0] or ""):
            return False
        above = self.rows.head(self.tail)
        is_other = above["0"].n_unique() == 1 and above["0"][0] not in (None, suspect.row[0])
        has_number_for_date = kind_of(suspect.row[self.dates[0]] or "") == "number"
        return is_other and (has_number_for_date or self.rows[WIDTH][suspect.index] not in above[WIDTH])

    def _is_balance(self, suspect: Suspect) -> bool:
        misplaced = [cell for place in self.shape.values if (cell := suspect.row[place]) in suspect.labels]
        if not suspect.is_dated and any(words.BALANCE.search(words.plain(cell)) for cell in misplaced):
            return True
        if self.dates and suspect.says(words.INTERIM) and (not suspect.is_dated or suspect.says(words.BALANCE)):
            return True
        moves = [place for place in self.amounts if not words.BALANCE.search(self._heading(place))]
        stands_still = bool(moves) and not any(suspect.row[place] for place in moves)
        if not (suspect.says(words.OPENING) or suspect.says(words.CLOSING)):
            is_bare = suspect.has_amount and stands_still and suspect.lacking == len(self.shape.usual)
            return is_bare and bool(self.dates)
        if self.dates and (not suspect.is_dated or stands_still):
            return True
        # A ledger may book its opening balance as an entry like any other. A statement also has a closing one.
        lacks_amount = any(not suspect.row[place] for place in self.amounts if place in self.shape.usual)
        return self._is_at_edge(suspect) and (lacks_amount or (self.is_statement and bool(self.dates)))

    def _is_total(self, suspect: Suspect) -> bool:
        if self.is_statement and self._is_at_edge(suspect) and suspect.says(words.TURNOVER):
            return True
        if suspect.is_dated:
            # “Total” is also a chain of petrol stations.
            is_alone = suspect.says(words.ONLY_TOTAL) and len(suspect.labels) == 1
            return is_alone and self.totals.adds_up(suspect.index, 2)
        if suspect.says(words.ONLY_TOTAL):
            is_unlike = suspect.lacking or self.shape.tally(suspect.row)[1]
            return bool(is_unlike) or self.totals.adds_up(suspect.index, 1)
        if suspect.says(words.TOTAL) and len(suspect.labels) <= 2:
            is_unlike = suspect.is_misdated or (len(suspect.labels) == 1 and suspect.lacking > 1)
            # “Total Energies” with an invoice number is a row, even if the rows above happen to add up to it.
            is_complete = not suspect.lacking and any(
                cell and kind_of(cell) == "number" and p not in self.amounts for p, cell in enumerate(suspect.row)
            )
            return is_unlike or (not is_complete and self.totals.adds_up(suspect.index, 1 if suspect.lacking else 2))
        if self.dates and re.fullmatch(r"\*+ ?\d*|.* Ergebnis", next(filter(None, suspect.row))):
            # How SAP and a German spreadsheet mark their subtotals.
            return self.totals.adds_up(suspect.index, 1)
        # Once the file has shown that it has totals, a group may be of one row.
        return self._is_bare(suspect) and self.totals.adds_up(suspect.index, 1 if self.totals.found else 2)

    def _is_bare(self, suspect: Suspect) -> bool:
        has_only_amounts = all(place in self.amounts or not suspect.row[place] for place in self.shape.values)
        return has_only_amounts and not suspect.labels and bool(suspect.lacking)

    def _as_odd_amount(self, suspect: Suspect) -> str | None:
        is_last = suspect.index >= min(self.tail, len(self.rows) - 1) and suspect.index > 0
        if not is_last:
            is_bare = self._is_bare(suspect)
            may_be_total = self.dates and (is_bare or len(suspect.labels) == 1)
            if may_be_total and self.totals.adds_up(suspect.index, 1 if is_bare else 3):
                self.totals.found.append(suspect.index)
                doubt = "has no date and may be a subtotal, since the rows above it add up to it"
                self.questions.append(ask_about_line(suspect.line, suspect.row, doubt))
            return None
        is_labelled = suspect.says(words.STATISTIC) or any(label.endswith(":") for label in suspect.labels)
        if (suspect.lacking or suspect.is_misdated) and is_labelled:
            return BELOW
        if self.dates and self.totals.found and self.totals.found[-1] >= self.tail:
            return BELOW
        is_unlabelled = not suspect.labels and suspect.lacking > 1 and filled(suspect.row) <= len(self.amounts)
        if suspect.says(words.ONLY_TOTAL) or is_unlabelled:
            doubt = "looks like a total, but the rows above it do not add up to it"
        elif len(suspect.labels) <= 1 and self.totals.adds_up(suspect.index, 2 if suspect.lacking or self.dates else 3):
            doubt = "may be a total, since the rows above it add up to it"
        elif self._is_apart(suspect) and (self.dates or suspect.lacking):
            doubt = "has an amount, but stands apart from the table and is unlike its rows"
        else:
            return None
        self.questions.append(ask_about_line(suspect.line, suspect.row, doubt))
        return None

    def _as_second_header(self, suspect: Suspect) -> str | None:
        row, line = suspect.row, suspect.line
        is_under_header = suspect.index == 0 and self.header.cells and not has_value(row) and self.shape.tally(row)[1]
        texts = [cell for place, cell in enumerate(row) if cell in suspect.labels and place not in self.shape.values]
        are_units = not texts and len(suspect.labels) + sum(is_currency(cell) for cell in row if cell) > 1
        if is_under_header and (
            not suspect.labels or are_units or (self.dates and not row[0]) or self._is_other_header(row)
        ):
            return "A second line of headings."
        if not (self._is_other_header(row) and 0 < suspect.index < self.tail and 2 * filled(row) > self.shape.typical):
            return None
        choices: dict[str, dict[str, object]] = {
            "The table above it": {"last_row": line - 1},
            "The table that starts there": {"header_row": line},
            "Both: the columns are the same": {"lines": {line: "skip"}},
        }
        question = f"Line {line} starts another table, with different headings. Which rows should be read?"
        self.questions.append(ask(question, choices))
        return "The headings of another table."

    def _as_continuation(self, suspect: Suspect) -> str | None:
        """Some banks spill a long description onto a line of its own."""
        row = suspect.row
        if not self.dates or not suspect.index or row[0] or any(row[place] for place in self.shape.values):
            return None
        above = self.rows[LINE][suspect.index - 1]
        owner = self.continued.get(above, above)
        if suspect.line - 1 in self.gaps or owner in self.reasons or filled(row) > 2 or suspect.says(words.ONLY_TOTAL):
            return None
        self.continued[suspect.line] = owner
        for place, cell in enumerate(row):
            if cell:
                texts = self.continuations.setdefault(place, {})
                texts[owner] = f"{texts.get(owner, '')} {cell}".lstrip()
        return f"Its text continues line {owner}, and was added there."

    def _as_note(self, suspect: Suspect) -> str | None:
        row = suspect.row
        place, first = next((place, cell) for place, cell in enumerate(row) if cell)
        agreeing, differing = self.shape.tally(row)
        is_lone = filled(row) == 1 and not agreeing
        is_misplaced = is_lone and bool(self.shape.values) and (differing or place not in self.shape.usual)
        if suspect.index < self.tail:
            is_heading = is_misplaced or (is_lone and first.startswith("#") and bool(self.shape.values))
            return "A heading or note between the rows." if is_heading else None
        is_sparse = is_lone or 2 * filled(row) <= self.shape.typical
        is_remark = PROSE.search(first) or suspect.says(words.ONLY_TOTAL)
        if is_misplaced or (suspect.is_misdated and (suspect.lacking or is_remark)):
            return BELOW
        if (is_sparse or suspect.lacking) and (is_remark or self._is_apart(suspect)):
            return BELOW
        return None


def _letters(row: Row) -> list[str]:
    return [(cell or "").lstrip("\ufeff").strip('"').lower() for cell in row]

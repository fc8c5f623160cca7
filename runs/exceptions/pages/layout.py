"""Rows of different sources, lined up by the fields that the rules use."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from runs.exceptions.items import EARLIER_NOTES, FIRST_PERIOD, Item
from runs.models import Match
from studio.core.content.match import MatchRules
from studio.core.pages.formats import words

# Up to this many rows stand side by side; more are listed one under another.
MOST_ABREAST = 6
OUR_COLUMNS = {FIRST_PERIOD: "Brought from", EARLIER_NOTES: "Earlier notes"}


class Cell(NamedTuple):
    value: Any
    marked: bool


@dataclass
class Row:
    id: str
    source: str
    origin: str
    line: int | None
    cells: list[Cell]


@dataclass
class Sheet:
    labels: list[str]
    rows: list[Row]
    hidden: int

    @property
    def abreast(self) -> list[tuple[str, list[Cell]]]:
        """Each field with its cell in every row, if the rows are few enough."""
        if len(self.rows) > MOST_ABREAST:
            return []
        return [(label, [row.cells[index] for row in self.rows]) for index, label in enumerate(self.labels)]


class Layout:
    def __init__(self, match: Match) -> None:
        self.rules = rules = MatchRules.model_validate(match.rules)
        self.keys = [field for each in rules.passes for field in each.match_on]
        checked = [each.field for rule in rules.passes for each in rule.compare]
        self.used = list(dict.fromkeys(name for field in (*self.keys, *checked) for name in self._behind(field)))

    def sheet(self, holder: Item, unlike: Item | None = None) -> Sheet:
        """Marks the cells behind the holder's differences, or those that differ from the row `unlike`."""
        held = [
            (Row(id, source, place["origin"], place["line"], []), self.labelled(source, cells))
            for source, rows in holder["rows"].items()
            for id, cells, place in zip(holder["row_ids"][source], rows, holder["lines"][source], strict=True)
        ]
        filled = dict.fromkeys(label for _, cells in held for label, value in cells.items() if value is not None)
        labels = sorted(filled, key=lambda label: self.used.index(label) if label in self.used else len(self.used))
        marks = self._marks(holder)
        for row, cells in held:
            odd = [label for label in self.used if unlike and unlike.get(label) != cells.get(label)]
            row.cells = [Cell(cells.get(label), (row.source, label) in marks or label in odd) for label in labels]
        return Sheet(labels, [row for row, _ in held], sum(holder["row_counts"].values()) - len(held))

    def labelled(self, source: str, cells: Item) -> Item:
        """A mapped column takes its field's name, unless another column has that name."""
        fields = {columns[source]: field for field, columns in self.rules.fields.items() if source in columns}
        names = {column: field for column, field in (fields | OUR_COLUMNS).items() if field not in cells}
        return {names.get(column, column): value for column, value in cells.items()}

    def first_row(self, holder: Item) -> Item:
        return next((self.labelled(source, rows[0]) for source, rows in holder["rows"].items() if rows), {})

    def title(self, holder: Item) -> str:
        """What a person would call these rows: their key, or else their source and first cell."""
        row = {label: value for label, value in self.first_row(holder).items() if value is not None}
        keys = [row[field] for field in dict.fromkeys(self.keys) if field in row]
        source = next((words(source) for source, rows in holder["rows"].items() if rows), "")
        return " · ".join(map(str, keys or [source, *list(row.values())[:1]]))

    def _marks(self, holder: Item) -> Collection[tuple[str, str]]:
        # A price is checked at the same quantity, so the quantity is not what is wrong with it.
        scaled = {(each.field, each.per) for rule in self.rules.passes for each in rule.compare}
        return {
            (difference[side], label)
            for difference in holder.get("differences", [])
            for side in ("source", "against")
            for label in self._behind(difference["field"])
            if (difference["field"], label) not in scaled
        }

    def _behind(self, field: str) -> list[str]:
        return [field, *(name for each in self.rules.derived if each.name == field for name in each.of)]

"""Rows of different sources, lined up by the fields that the rules use."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from runs.exceptions.items import EARLIER_NOTES, FIRST_PERIOD, Item
from runs.models import Match
from studio.core.content.match import MatchRules
from studio.core.pages.formats import as_decimal, words
from tables.matching.fields import calculate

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
        self.checked = [each.field for rule in rules.passes for each in rule.compare]
        self.used = list(dict.fromkeys(name for field in (*self.keys, *self.checked) for name in self._behind(field)))

    def sheet(self, holder: Item, unlike: Item | None = None) -> Sheet:
        """Marks the cells behind the holder's differences, or those that differ from the first row of `unlike`."""
        held = [
            (Row(id, source, place["origin"], place["line"], []), self.labelled(source, cells))
            for source, rows in holder["rows"].items()
            for id, cells, place in zip(holder["row_ids"][source], rows, holder["lines"][source], strict=True)
        ]
        filled = dict.fromkeys(label for _, cells in held for label, value in cells.items() if value is not None)
        labels = sorted(filled, key=lambda label: self.used.index(label) if label in self.used else len(self.used))
        marks, other = self._marks(holder), unlike and self._first_row(unlike)
        for row, cells in held:
            odd = self._differing(self._as_compared(row.source, cells), self._as_compared(*other)) if other else ()
            row.cells = [Cell(cells.get(label), (row.source, label) in marks or label in odd) for label in labels]
        return Sheet(labels, [row for row, _ in held], sum(holder["row_counts"].values()) - len(held))

    def labelled(self, source: str, cells: Item) -> Item:
        """A column takes the name of its field, mapped or alike but for capitals, unless another has that name."""
        alike = {field.casefold(): field for field in self.used}
        fields = {column: alike[column.casefold()] for column in cells if column.casefold() in alike}
        fields |= {columns[source]: field for field, columns in self.rules.fields.items() if source in columns}
        names = {column: field for column, field in (fields | OUR_COLUMNS).items() if field not in cells}
        labelled = {names.get(column, column): value for column, value in cells.items()}
        return labelled if len(labelled) == len(cells) else cells

    def title(self, holder: Item) -> str:
        """What a person would call these rows: their key, or else their source and first cell."""
        source, cells = self._first_row(holder) or ("", {})
        row = {label: value for label, value in cells.items() if value is not None}
        keys = [row[field] for field in dict.fromkeys(self.keys) if field in row]
        return " · ".join(map(str, keys or [words(source), *list(row.values())[:1]]))

    def _first_row(self, holder: Item) -> tuple[str, Item] | None:
        return next(((source, self.labelled(source, rows[0])) for source, rows in holder["rows"].items() if rows), None)

    def _as_compared(self, source: str, cells: Item) -> Item:
        """With figures as numbers, and with the fields that the rules work out."""
        figures = {label: as_decimal(cells.get(label)) for label in self.used if label not in self.keys}
        values = cells | {label: figure for label, figure in figures.items() if figure is not None}
        for each in self.rules.derived:
            if source in (each.sources or [source]) and values.keys() >= set(each.of):
                operands = [pl.Series([as_decimal(values.get(name))]) for name in each.of]
                values[each.name] = calculate(each, operands).item()
        return values

    def _differing(self, one: Item, other: Item) -> Collection[str]:
        """An operand is marked only where the field that it goes into differs too."""
        unequal = {label for label in self.used if one.get(label) != other.get(label)}
        fields = unequal.intersection([*self.keys, *self.checked])
        return unequal.intersection(label for field in fields for label in self._behind(field))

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

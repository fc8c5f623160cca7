"""Arguments, answers and outputs, laid out for people: single values as facts, and rows as tables."""

from dataclasses import dataclass, field
from typing import Any

from documents.models import Document
from documents.references import parse_reference
from runs.context.results import plain
from studio.core.pages.formats import as_decimal

MOST_FACTS, MOST_COLUMNS, LONGEST_FACT, LONGEST_CELL = 100, 60, 2000, 300


@dataclass
class Fact:
    name: str
    text: str
    document: str | None = None


@dataclass
class Grid:
    name: str
    columns: list[str]
    rows: list[list[str]]
    count: int

    @property
    def figure_columns(self) -> set[int]:
        """The places of the columns that hold only numbers, which line up on the right."""
        columns = enumerate(zip(*self.rows, strict=True))
        return {place for place, cells in columns if all(as_decimal(cell) is not None for cell in cells if cell)}


@dataclass
class Layout:
    facts: list[Fact] = field(default_factory=list)
    grids: list[Grid] = field(default_factory=list)
    more_facts: int = 0


def is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def columns_of(rows: list[dict[str, Any]]) -> list[str]:
    return list({name: None for row in rows for name in row})


def text_of(value: Any, longest: int | None = None) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    text = "" if value is None else plain(value)
    # Items that hold a comma keep their quotes, so that nobody mistakes where one ends.
    if isinstance(value, list) and value and all(isinstance(each, str) and each and "," not in each for each in value):
        text = ", ".join(value)
    return text if longest is None or len(text) <= longest else f"{text[:longest]}…"


def grid_of(name: str, rows: list[dict[str, Any]], most_rows: int | None = None) -> Grid:
    """Without `most_rows` nothing is left out, as whoever approves must be able to see it all."""
    shown = rows[:most_rows]
    columns = columns_of(shown)[: most_rows and MOST_COLUMNS]
    cells = [[text_of(row.get(column), most_rows and LONGEST_CELL) for column in columns] for row in shown]
    return Grid(name, columns, cells, len(rows))


def lay_out(values: dict[str, Any], most_rows: int | None = 10) -> Layout:
    layout = Layout()
    for name, value in _flattened(values):
        if is_rows(value):
            layout.grids.append(grid_of(name, value, most_rows))
        elif most_rows and len(layout.facts) == MOST_FACTS:
            layout.more_facts += 1
        else:
            layout.facts.append(Fact(name, text_of(value, most_rows and LONGEST_FACT), _document_in(value)))
    return layout


def with_document_names(layout: Layout, org_id: int) -> Layout:
    ids = [fact.document for fact in layout.facts if fact.document]
    found = Document.objects.filter(org=org_id, pk__in=ids).values_list("pk", "name", "version")
    names = {pk: f"{name}, version {version}" if version > 1 else name for pk, name, version in found}
    for fact in layout.facts:
        fact.text = names.get(fact.document or "", fact.text)
    return layout


def _document_in(value: Any) -> str | None:
    return parse_reference(value) if isinstance(value, str) else None


def _flattened(values: dict[str, Any], prefix: str = "", depth: int = 3) -> list[tuple[str, Any]]:
    flat = []
    for name, value in values.items():
        if depth and isinstance(value, dict) and value:
            flat += _flattened(value, f"{prefix}{name} › ", depth - 1)
        elif isinstance(value, list) and value and all(map(_document_in, value)):
            flat += [(f"{prefix}{name} {number}", each) for number, each in enumerate(value, 1)]
        else:
            flat.append((f"{prefix}{name}", value))
    return flat

"""The rule builder: a match step's fields, with pickers for its sources and their columns."""

from typing import TYPE_CHECKING

from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema
from studio.editor.drafts import Draft, object_at, objects_at, text_at

if TYPE_CHECKING:
    from studio.editor.hints import Hints

# For a field on which other fields' choices depend.
REDRAW: Schema = {"x-attrs": {"data-redraw": True}}
FIXED: dict[str, Schema] = {
    "sources": {
        "x-noun": "source",
        "x-key": REDRAW,
        "x-value": "Rows from",
        "x-layout": "sources",
        "x-ordered": True,
        "description": "The others are compared with the first.",
    },
    "fields": {
        "title": "Column names",
        "description": "Give one name to a column that the sources call by different names.",
        "x-noun": "field",
        "x-key": REDRAW | {"title": "Call it"},
        "x-value": "Its column in",
    },
    "passes": {"x-noun": "pass"},
    "passes.#": {"x-first": ["match_on", "compare", "group", "suggest_only"]},
    "passes.#.match_on": {"x-noun": "key"},
    "passes.#.compare": {"x-noun": "check"},
    "passes.#.compare.#": {"x-first": ["field", "tolerance", "window_days", "similarity"]},
    "passes.#.compare.#.field": {"description": ""},
    "passes.#.compare.#.tolerance": {"description": "", "x-placeholder": "Amounts"},
    "passes.#.compare.#.window_days": {"description": "", "x-placeholder": "Dates"},
    "passes.#.compare.#.similarity": {"description": "", "x-placeholder": "Names"},
    "passes.#.clean": {"x-noun": "tidying rule"},
    "passes.#.clean.#.prefixes": {"x-noun": "prefix"},
    "derived": {"x-noun": "calculation"},
    "derived.#.name": REDRAW,
    "derived.#.of": {"x-noun": "field"},
    "exclude": {"x-noun": "rule"},
}
NAMING_A_FIELD = ("match_on.#", "compare.#.field", "compare.#.per", "clean.#.field", "of.#", "exclude.#.field")
NAMING_A_SOURCE = ("#.sources.#", "#.inside.#")


def match_hint(within: Path, step: Draft, hints: "Hints") -> Schema:
    sources = object_at(step, "sources")
    if within[0] == "sources" and len(within) > 1:
        tables = [(each, f"Table: {each.removeprefix('table:')}") for each in hints.pickers.tables]
        one = {"type": "string", "x-options": hints.document_options(("rows",)) + tables, "x-placeholder": "Choose…"}
        several = {"type": "array", "items": one | REDRAW, "title": "Several"}
        return {"anyOf": [one | REDRAW | {"title": "One"}, several]} if len(within) == 2 else {}
    key = ".".join(part if isinstance(part, str) else "#" for part in within)
    hint = FIXED.get(key, {})
    if within[0] == "fields" and len(within) == 2:
        columns = {name: _column(name, hints.pickers.columns(held, hints.samples)) for name, held in sources.items()}
        return {"properties": columns, "patternProperties": {}, "additionalProperties": False}
    if key.endswith(NAMING_A_FIELD) or key in ("money", "currency"):
        return hint | _fields(step, hints)
    return hint | {"x-options": [(name, name) for name in sources]} if key.endswith(NAMING_A_SOURCE) else hint


def _column(source: str, columns: list[str]) -> Schema:
    picker = {"x-options": [(name, name) for name in columns]} if columns else {}
    return {"type": "string", "title": source or "Unnamed", "x-placeholder": "The same name"} | picker


def _fields(step: Draft, hints: "Hints") -> Schema:
    """A list to choose from once every source's columns are known. Until then, suggestions."""
    columns = {name: hints.pickers.columns(held, hints.samples) for name, held in object_at(step, "sources").items()}
    own = [*object_at(step, "fields"), *(text_at(each, "name") for each in objects_at(step, "derived"))]
    labels = {name: name for name in own if name}
    holders: dict[str, list[str]] = {}
    for source, names in columns.items():
        for name in names:
            holders.setdefault(name, []).append(source)
    for name, held_by in sorted(holders.items(), key=lambda pair: -len(pair[1])):
        labels.setdefault(name, name if len(held_by) == len(columns) else f"{name} (only in {', '.join(held_by)})")
    return {"x-options": list(labels.items())} if columns and all(columns.values()) else {"x-suggestions": list(labels)}

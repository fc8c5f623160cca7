"""Checking typed values, and describing them to a model or a form."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError

from documents.readers.cells import jsonable, parse_cell
from documents.references import find_ids, parse_reference
from studio.core.content.values import Value

MOST_ITEMS = 2000
LONGEST_TEXT = 100_000
SCHEMAS: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "date": {"type": "string", "format": "date"},
    "choice": {"type": "string"},
    "boolean": {"type": "boolean"},
    "document": {"type": "string", "format": "document", "description": "doc:ID"},
}


def values_schema(declared: Sequence[Value]) -> dict[str, Any]:
    properties = {}
    for value in declared:
        one = SCHEMAS[value.type] | ({"enum": value.choices} if value.choices else {})
        schema = {"type": "array", "items": one} if value.multiple else one
        properties[value.name] = schema | ({"description": value.label} if value.label else {})
    return {"type": "object", "properties": properties, "required": [v.name for v in declared if v.required]}


def checked_values(declared: Sequence[Value], given: Mapping[str, Any], field: str) -> dict[str, Any]:
    """Every declared value in its JSON form, None where an optional one is missing."""
    names = [value.name for value in declared]
    problems = {
        f"{field}.{name}": f"There is no such name. Use: {', '.join(names) or 'none'}."
        for name in given
        if name not in names
    }
    checked = {}
    for value in declared:
        try:
            checked[value.name] = _checked(value, given.get(value.name))
        except ValueError as error:
            problems[f"{field}.{value.name}"] = str(error)
    if problems:
        raise ValidationError(problems)
    return checked


def documents_among(declared: Sequence[Value], values: Mapping[str, Any]) -> dict[str, list[str]]:
    """The ids that each document value holds. Text that merely looks like a reference grants nothing."""
    return {
        value.name: [document_id(held) for held in as_list(values[value.name])]
        for value in declared
        if value.type == "document"
    }


def document_id(value: Any) -> str:
    """Takes `doc:ID`, or the bare id that an objective shows."""
    if isinstance(value, str) and (
        found := parse_reference(value) or (value if list(find_ids(value)) == [value] else None)
    ):
        return found
    raise ValueError("Give a document as doc:ID.")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _checked(value: Value, given: Any) -> Any:
    if given in (None, "", []):
        if value.required:
            raise ValueError("This is required.")
        return None
    if not value.multiple:
        return _one(value, given)
    if len(as_list(given)) > MOST_ITEMS:
        raise ValueError(f"Give at most {MOST_ITEMS:,}.")
    return [_one(value, each) for each in as_list(given)]


def _one(value: Value, given: Any) -> Any:
    if isinstance(given, dict | list):
        raise ValueError("Give one value.")
    if value.type == "document":
        return f"doc:{document_id(given)}"
    if value.type == "choice" and given not in value.choices:
        raise ValueError(f"Choose one of: {', '.join(value.choices)}.")
    if value.type in ("text", "choice"):
        if len(str(given)) > LONGEST_TEXT:
            raise ValueError(f"Keep it within {LONGEST_TEXT:,} characters, or upload it as a document.")
        return str(given)
    return jsonable(parse_cell(given, "decimal" if value.type == "number" else value.type))

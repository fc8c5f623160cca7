"""Which part of a JSON schema describes the value at hand."""

import re
from decimal import Decimal
from typing import Any

from studio.core.pages.schema_forms.values import BLANK, is_blank, is_empty

Schema = dict[str, Any]
KIND_NAMES = {
    "string": "Text",
    "number": "A number",
    "boolean": "Yes or no",
    "array": "A list",
    "object": "Named values",
}
ANYTHING: list[Schema] = [{"type": kind} for kind in KIND_NAMES]
MOST_HOPS = 20


def resolved(schema: Any, root: Schema) -> Schema:
    """Follows `$ref` within the document. What a referring schema says itself comes first."""
    found: Schema = schema if isinstance(schema, dict) else {}
    for _ in range(MOST_HOPS):
        own = {key: part for key, part in found.items() if key not in ("$ref", "allOf")}
        if "$ref" in found:
            target: Any = root
            for part in str(found["$ref"]).split("/")[1:]:
                target = target.get(part, {}) if isinstance(target, dict) else {}
        elif len(found.get("allOf", ())) == 1:
            target = found["allOf"][0]
        else:
            break
        # A definition's title and description are its class's name and docstring, which are for programmers.
        parts = target.items() if isinstance(target, dict) else ()
        found = {key: part for key, part in parts if key not in ("title", "description")} | own
    return found


def branches_of(schema: Schema, root: Schema) -> list[Schema]:
    """The shapes that a value may take, null apart."""
    shared = {key: part for key, part in schema.items() if key not in ("anyOf", "oneOf", "type")}
    if listed := schema.get("anyOf") or schema.get("oneOf"):
        found = [resolved(each, root) for each in listed]
        found = [{"type": schema["type"]} | each if isinstance(schema.get("type"), str) else each for each in found]
    elif isinstance(schema.get("type"), list):
        found = [{"type": kind} for kind in schema["type"]]
    else:
        found = [schema] if kind_of(schema) else ANYTHING
    found = [each for each in found if each.get("type") != "null"] or ANYTHING
    # This is how pydantic describes a decimal.
    if [each.get("type") for each in found] == ["number", "string"] and not found[1].get("enum"):
        found = found[:1]
    return [each | shared | ({"x-name": each["title"]} if "title" in each else {}) for each in found]


def kind_of(schema: Schema) -> str:
    if isinstance(schema.get("type"), str):
        return str(schema["type"])
    implied = {"properties": "object", "items": "array", "enum": "string", "const": "string", "x-options": "string"}
    return next((kind for keyword, kind in implied.items() if keyword in schema), "")


def kind_held(value: Any) -> str:
    kinds = {bool: "boolean", int: "number", float: "number", Decimal: "number", list: "array", dict: "object"}
    return next((kind for python_type, kind in kinds.items() if isinstance(value, python_type)), "string")


def tags_of(schema: Schema) -> dict[str, Any]:
    """The constants that an object must state, such as a step's type."""
    parts = {name: schema.get("properties", {}).get(name) for name in schema.get("required", ())}
    return {name: part["const"] for name, part in parts.items() if isinstance(part, dict) and "const" in part}


def branch_for(value: Any, branches: list[Schema]) -> int:
    if is_blank(value) and re.fullmatch(r"\d{1,3}", value[1:], re.ASCII):
        return min(int(value[1:]), len(branches) - 1)
    if is_empty(value):
        return 0
    return max(range(len(branches)), key=lambda index: _fit(value, branches[index]))


def _fit(value: Any, schema: Schema) -> tuple[int, ...]:
    if kind_of(schema).replace("integer", "number") != kind_held(value):
        return (0,)
    if isinstance(value, dict):
        tagged = all(value.get(name) == tag for name, tag in tags_of(schema).items())
        return (1, tagged, len(value.keys() & schema.get("properties", {}).keys()))
    return (1, value in schema.get("enum", [schema.get("const", value)]))


def blank_of(branches: list[Schema], index: int) -> Any:
    """What a new row or a newly chosen branch starts as."""
    branch = branches[index]
    if "x-new" in branch or "const" in branch:
        return branch.get("x-new", branch.get("const"))
    return tags_of(branch) or f"{BLANK}{index}"


def is_document(schema: Schema) -> bool:
    return schema.get("format") == "document" or schema.get("description") == "doc:ID"


def branch_name(schema: Schema) -> str:
    if "x-name" in schema or "const" in schema:
        return str(schema.get("x-name", schema.get("const")))
    if tags := tags_of(schema):
        return " ".join(map(str, tags.values())).replace("_", " ").capitalize()
    return "A document" if is_document(schema) else KIND_NAMES.get(kind_of(schema), "A number")

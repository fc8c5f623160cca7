"""Argument schemas are sent with every call, so they hold only what a model needs."""

from typing import Any

from pydantic import BaseModel, model_validator

from studio.core.content.base import Strict

KEPT = {"type", "properties", "required", "items", "enum", "anyOf", "description", "additionalProperties"}


class Said(Strict):
    """Arguments from a model. Many send null for whatever they mean to leave out."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    return _lean({name: part for name, part in schema.items() if name != "description"}, schema.get("$defs", {}))


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """References are written out and optional values lose their null, since not every provider takes either."""
    if "$ref" in schema:
        return _lean(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    choices = [choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"]
    lean = {name: part for name, part in schema.items() if name in KEPT - {"anyOf"} and not isinstance(part, bool)}
    if "properties" in lean:
        lean["properties"] = {name: _lean(part, definitions) for name, part in lean["properties"].items()}
    for part in schema.get("patternProperties", {}).values():
        lean["additionalProperties"] = part
    for name in {"items", "additionalProperties"} & lean.keys():
        lean[name] = _lean(lean[name], definitions)
    return _lean(choices[0], definitions) | lean if choices else lean

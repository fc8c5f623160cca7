import json
from decimal import Decimal
from typing import Any

from django.db import models

from studio.core.api.encoding import ExactEncoder

json_text = ExactEncoder(ensure_ascii=False, separators=(",", ":")).encode


def json_with_numbers(value: Any) -> str:
    """JSON in which a decimal is a number, digit for digit. The json module can only write it as text."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_text(str(key))}:{json_with_numbers(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_with_numbers, value)) + "]"
    return format(value, "f") if isinstance(value, Decimal) else json_text(value)


class OrderedJSONField(models.JSONField[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb reorders keys, and the order of sources and columns has meaning."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json_text(value)


class ArgumentsField(OrderedJSONField):
    """A decimal comes back as a number, so that a call sends the same thing after a pause as it would have before."""

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json_with_numbers(value)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value, parse_float=Decimal)

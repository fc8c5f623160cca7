"""A JSON value while it is being edited. Two private characters stand for what JSON cannot hold."""

import json
from decimal import Decimal
from typing import Any

# A row that has been added but not filled in. The number of a chosen `anyOf` branch may follow it.
BLANK = "\ufdd0"
# Pads a name that was typed twice, so that neither entry is lost.
TWIN = "\ufdd1"
MISSING: Any = object()


def is_blank(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(BLANK)


def is_empty(value: Any) -> bool:
    return value is MISSING or value is None or is_blank(value)


def without_blanks(value: Any) -> Any:
    if isinstance(value, list):
        return [without_blanks(item) for item in value if not is_blank(item)]
    if isinstance(value, dict):
        return {key: without_blanks(item) for key, item in value.items() if not is_blank(item)}
    return value


def dumps(value: Any) -> str:
    """Unlike the API's JSON, this keeps a decimal apart from the text of one."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return format(Decimal(str(value)), "f") if isinstance(value, Decimal | float) else json.dumps(value, default=str)


def text_of(value: Any) -> str:
    """As a browser sends it back, which is how an untouched field is recognized."""
    if is_empty(value):
        return ""
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else dumps(value)

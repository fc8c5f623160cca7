"""JSON that a model wrote, made safe to store, walk and send back."""

from typing import Any

from studio.core.api.encoding import exact_json
from studio.core.text import storable

DEEPEST = 40


def json_object(text: str) -> dict[str, Any] | None:
    """None unless the text is one object that is usable as it stands."""
    try:
        value = exact_json(text)
    except (ValueError, RecursionError):
        return None
    return storable(value) if isinstance(value, dict) and _is_within(value, DEEPEST) else None


def _is_within(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_within(item, depth - 1) for item in items)

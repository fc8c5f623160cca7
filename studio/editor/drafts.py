"""Reading and changing content that may be incomplete, or plain wrong."""

from decimal import Decimal
from typing import Any

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from studio.core.content.schema import Content, parse_content
from studio.core.pages.schema_forms.values import is_blank

Draft = dict[str, Any]
ADVICE = {
    "missing": "Fill this in.",
    "string_too_short": "Fill this in.",
    "too_short": "Add at least {min_length}.",
    "extra_forbidden": "There is no such setting. Remove it.",
    **dict.fromkeys(["int_parsing", "int_from_float"], "Enter a whole number."),
    **dict.fromkeys(["decimal_parsing", "float_parsing"], "Enter a number."),
    "less_than": "Enter less than {lt}.",
    "greater_than_equal": "Enter {ge} or more.",
    "greater_than": "Enter more than {gt}.",
    "less_than_equal": "Enter at most {le}.",
}
# By how the pattern starts.
PATTERNS = {
    "^@": "Write it as @step.field.",
    "^[A-Za-z][": "Start with a letter, and use only letters, digits and underscores.",
    "": "Write it in the form that the hint describes.",
}


def object_at(holder: Any, key: str) -> Draft:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def objects_at(holder: Any, key: str) -> list[Draft]:
    """Anything else in the list counts as an empty object, so that positions hold."""
    found = holder.get(key) if isinstance(holder, dict) else None
    return [item if isinstance(item, dict) else {} for item in found] if isinstance(found, list) else []


def text_at(holder: Any, key: str) -> str:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, str) and not is_blank(found) else ""


def input_names(draft: Draft, kind: str = "") -> list[str]:
    inputs = [each for each in objects_at(draft, "inputs") if kind in ("", each.get("type"))]
    return [name for each in inputs if (name := text_at(each, "name"))]


def as_stored(value: Any) -> Any:
    """A decimal stays a JSON number where a float holds it exactly, and is otherwise its text."""
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, dict):
        return {key: as_stored(item) for key, item in value.items()}
    return [as_stored(item) for item in value] if isinstance(value, list) else value


def changed(holder: Any, path: list[str], value: Any) -> Any:
    """A copy with the value at the path."""
    if not path:
        return value
    key, *rest = path
    if isinstance(holder, list):
        return [changed(item, rest, value) if str(index) == key else item for index, item in enumerate(holder)]
    held = holder if isinstance(holder, dict) else {}
    return held | {key: changed(held.get(key), rest, value)}


def checked(draft: Draft) -> Content:
    """Like `parse_content`, in an owner's words."""
    try:
        return parse_content(draft)
    except pydantic.ValidationError as error:
        raise in_plain_words(error) from error


def in_plain_words(error: pydantic.ValidationError) -> ValidationError:
    messages: dict[str, list[str]] = {}
    for problem in error.errors():
        path, context = [str(part) for part in problem["loc"]], problem.get("ctx", {})
        if path[:1] == ["steps"]:
            # Pydantic puts the step's type after its number.
            del path[2:3]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] in ADVICE:
            message = ADVICE[problem["type"]].format(**context)
        elif problem["type"] == "string_pattern_mismatch":
            message = next(advice for start, advice in PATTERNS.items() if context["pattern"].startswith(start))
        # A source is one reference or a list, and the complaint that it is not the other kind is noise.
        if "sources" in path and problem["type"] in ("list_type", "string_type") and "constrained-str" in path[-1]:
            continue
        place = ".".join(part for part in path if "constrained-str" not in part)
        messages.setdefault(place or NON_FIELD_ERRORS, []).append(message)
    return ValidationError(messages or "A source is a document, a table or an input, or a list of them.")

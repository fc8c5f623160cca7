"""Putting values in the place of references, and testing conditions."""

import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from runs.context.results import plain, render
from studio.core.content.references import IN_TEXT, is_reference, path_of
from studio.core.content.steps import Condition

# Among the values: the references that hold documents, which text shows as bare ids.
DOCUMENT_REFERENCES = "@documents"
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def look_up(reference: str, values: Mapping[str, Any]) -> Any:
    """None for a field that is not there, such as one of a skipped step."""
    found: Any = values
    for part in path_of(reference):
        if isinstance(found, list) and part.isdigit():
            found = found[int(part)] if int(part) < len(found) else None
        elif isinstance(found, list):
            found = [_field(each, part) for each in found]
        else:
            found = _field(found, part)
    return found


def _field(holder: Any, name: str) -> Any:
    if not isinstance(holder, Mapping):
        return None
    # A column's name may hold spaces and signs, which a reference writes as underscores.
    return holder.get(name, next((v for key, v in holder.items() if re.sub(r"\W", "_", key) == name), None))


def filled_text(text: str, values: Mapping[str, Any], own_words: Callable[[str], str] = str) -> str:
    """`own_words` sees only the author's text: what a reference brings in is never looked at again."""
    parts, start = [], 0
    for found in IN_TEXT.finditer(text):
        if found[0] == "@@" or path_of(found[0])[0] in values:
            parts += [own_words(text[start : found.start()]), "@" if found[0] == "@@" else _words(found[0], values)]
            start = found.end()
    return "".join(parts) + own_words(text[start:])


def _words(reference: str, values: Mapping[str, Any]) -> str:
    value = look_up(reference, values)
    if reference in values.get(DOCUMENT_REFERENCES, ()):
        return ", ".join(held.removeprefix("doc:") for held in ([value] if isinstance(value, str) else value or []))
    return "" if value is None else render(value)


def filled(arguments: Any, values: Mapping[str, Any]) -> Any:
    """A value that is one whole reference keeps its type; inside other text it becomes text."""
    if isinstance(arguments, dict):
        return {name: filled(value, values) for name, value in arguments.items()}
    if isinstance(arguments, list):
        return [filled(value, values) for value in arguments]
    if is_reference(arguments):
        return look_up(arguments, values)
    return filled_text(arguments, values) if isinstance(arguments, str) else arguments


def holds(condition: Condition, values: Mapping[str, Any]) -> bool:
    value, other = look_up(condition.value, values), filled(condition.to, values)
    if condition.operator in ("empty", "not_empty"):
        return (value in (None, "", [], {})) == (condition.operator == "empty")
    if value is None or other is None:
        return condition.operator == "ne"
    if condition.operator == "contains":
        return plain(other) in ([plain(each) for each in value] if isinstance(value, list) else plain(value))
    compare: Callable[[Any, Any], bool] = getattr(operator, condition.operator.replace("te", "e"))
    if condition.operator in ("eq", "ne") and not (NUMBER.fullmatch(plain(value)) and NUMBER.fullmatch(plain(other))):
        # References such as 00731 and 731, or 1E5 and 100000, are not the same.
        return compare(plain(value), plain(other))
    try:
        return compare(Decimal(plain(value)), Decimal(plain(other)))
    except InvalidOperation:
        # ISO dates sort as text does.
        return compare(plain(value), plain(other))

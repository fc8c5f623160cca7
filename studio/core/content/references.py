"""`@step.field`, `@input.name` and `@item`. A reference is looked up, never evaluated; `@@` is a plain @."""

import re
from collections.abc import Iterator
from typing import Any

REFERENCE = r"@(?:[A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z0-9_]+)+|item\b)"
# Not after a letter, which makes it an email address.
IN_TEXT = re.compile(rf"@@|(?<![\w.]){REFERENCE}")


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(REFERENCE, value) is not None


def path_of(reference: str) -> list[str]:
    return reference.removeprefix("@").split(".")


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def references_in(value: Any) -> list[str]:
    return [found for text in texts_in(value) for found in IN_TEXT.findall(text) if found != "@@"]

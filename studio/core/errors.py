"""Refusals, by who can fix them. Django's ValidationError, PermissionDenied and Http404 are the other three."""

from collections.abc import Iterator
from contextlib import contextmanager

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError


class Conflict(Exception):
    """Someone else got there first."""


@contextmanager
def blamed_on(field: str = NON_FIELD_ERRORS) -> Iterator[None]:
    """Turns the ValueError of pure code into a refusal that names a field."""
    try:
        yield
    except pydantic.ValidationError:
        raise
    except ValueError as error:
        raise ValidationError({field: str(error)}) from None


def field_messages(error: pydantic.ValidationError, prefix: str = "") -> dict[str, list[str]]:
    """Pydantic's complaints by dotted path, such as `steps.0.objective`."""
    messages: dict[str, list[str]] = {}
    for problem in error.errors():
        path = ".".join(str(part) for part in (prefix, *problem["loc"]) if part != "")
        messages.setdefault(path or NON_FIELD_ERRORS, []).append(problem["msg"].removeprefix("Value error, "))
    return messages


def sentence(error: Exception) -> str:
    """Any refusal as one line of text, for a model or a log."""
    if isinstance(error, pydantic.ValidationError):
        error = ValidationError(field_messages(error))
    if not isinstance(error, ValidationError):
        return str(error)
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    return "; ".join(
        " ".join(texts) if field == NON_FIELD_ERRORS else f"{field}: {' '.join(texts)}"
        for field, texts in error.message_dict.items()
    )

"""Log lines that name the run they are about, as text or JSON, with the server's secrets taken out."""

import contextlib
import json
import logging
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from studio.core.masking import MASK, Mask

SECRET_VARIABLE = re.compile(r"(SECRET|TOKEN|PASSWORD|_KEYS?)$")
# The password in an address, the query of one, and the token in a link that signs somebody in or starts a run.
SECRET_SHAPES = re.compile(r"(?<=://)[^\s/@:]*:[^\s/@]*(?=@)|(?<=\?)[\w.-]+=[^\s\"']+|(?<=/)[\w-]{32,}(?![\w.-])")

_subject: ContextVar[dict[str, Any]] = ContextVar("subject")


@contextlib.contextmanager
def about(**fields: Any) -> Iterator[None]:
    """Adds these fields to whatever this thread logs meanwhile."""
    token = _subject.set(_subject.get({}) | fields)
    try:
        yield
    finally:
        _subject.reset(token)


class Formatter(logging.Formatter):
    """A call may add fields of its own, as `extra={"fields": {...}}`."""

    def __init__(self, as_json: bool = False) -> None:
        super().__init__()
        self.as_json = as_json
        held = [value for name, value in os.environ.items() if SECRET_VARIABLE.search(name)]
        self.mask = Mask(part for value in held for part in value.split(","))

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "logger": record.name}
        head["message"] = self._cleaned(record.getMessage())
        fields = _subject.get({}) | getattr(record, "fields", {})
        trace = {"traceback": self._cleaned(self.formatException(record.exc_info))} if record.exc_info else {}
        if self.as_json:
            return json.dumps(head | fields | trace, default=str)
        line = " ".join([*head.values(), *(f"{name}={value}" for name, value in fields.items())])
        return "\n".join([line.replace("\n", "\\n"), *trace.values()])

    def _cleaned(self, text: str) -> str:
        return str(self.mask(SECRET_SHAPES.sub(MASK, text)))

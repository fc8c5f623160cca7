"""What a ready-made case is made of."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runs.actions.defining import TableWriteDefinition
from tables.columns import Definition


class SampleFile(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Sample:
    """The inputs of one run, and what was planted in them for it to find."""

    inputs: dict[str, SampleFile | list[SampleFile] | str]
    planted: list[Any]


@dataclass(frozen=True)
class Entry:
    slug: str
    name: str
    icon: str
    about: str
    about_samples: str
    content: dict[str, Any]
    # Seeded, so that each call gives the same bytes.
    samples: Callable[[], list[Sample]]
    # The names of the samples, where each is a period that follows on from the one before.
    periods: tuple[str, ...] = ()
    needs_model: bool = False
    tables: list[Definition] = field(default_factory=list)
    tools: list[TableWriteDefinition] = field(default_factory=list)


def document(name: str, label: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "type": "document", "label": label, **more}


def reconciliation(match: dict[str, Any], objective: str, **resolve: Any) -> list[dict[str, Any]]:
    """Rules, then a model over what they leave, then people."""
    over = f"@{match['name']}.exceptions"
    return [
        {"type": "match", **match},
        {"type": "agent", "name": "judge", "over": over, "objective": objective},
        {"type": "resolve_exceptions", "name": "resolve", "over": over, **resolve},
    ]


def csv_file(name: str, header: str, rows: Iterable[Sequence[object]]) -> SampleFile:
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    return SampleFile(name, text.getvalue().encode())

"""A reviewer's changes to proposed arguments. A long list is edited a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from studio.core.fields import json_with_numbers

PART = 20


@dataclass
class Draft:
    """Holds only what differs from the proposal, so that whatever was not touched is passed on as it came."""

    proposed: dict[str, Any]
    others: dict[str, Any] | None = None  # Every argument but the long list.
    parts: dict[str, list[Any]] = field(default_factory=dict)  # By their numbers in the proposed list.

    @property
    def long_list(self) -> str | None:
        lengths = {name: len(held) for name, held in self.proposed.items() if isinstance(held, list)}
        return max((name for name in lengths if lengths[name] > PART), key=lengths.__getitem__, default=None)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and last row of each part."""
        count = len(self.proposed[self.long_list]) if self.long_list else 0
        return [(start + 1, min(start + PART, count)) for start in range(0, count, PART)]

    def with_part(self, number: int) -> dict[str, Any]:
        return self._with_rows(self._part(number))

    def whole(self) -> dict[str, Any]:
        return self._with_rows([row for number in range(len(self.spans)) for row in self._part(number)])

    def keep(self, number: int, edited: dict[str, Any]) -> None:
        self.others = dict(edited)
        # Otherwise a document has taken the place of the whole list.
        if self.long_list and isinstance(edited.get(self.long_list, []), list):
            self.parts.pop(str(number), None)
            if (rows := self.others.pop(self.long_list, [])) != self._part(number):
                self.parts[str(number)] = rows

    def _part(self, number: int) -> list[Any]:
        rows = self.proposed[self.long_list] if self.long_list else []
        return self.parts.get(str(number), rows[number * PART : (number + 1) * PART])

    def _with_rows(self, rows: list[Any]) -> dict[str, Any]:
        listed = {self.long_list: rows} if self.long_list else {}
        if self.others is None:
            return self.proposed | listed
        values = listed | self.others
        return {name: values[name] for name in self.proposed | values if name in values}


def values_in(held: Any, name: Any = None) -> Iterator[tuple[Any, str]]:
    """Each single value as JSON, with the name that it stands under."""
    if isinstance(held, dict | list):
        for key, item in held.items() if isinstance(held, dict) else enumerate(held):
            yield from values_in(item, key)
    else:
        yield name, json_with_numbers(held)


class Change(NamedTuple):
    place: str
    before: Any
    after: Any


def changes(before: Any, after: Any, place: str = "") -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from changes(before.get(name), after.get(name), f"{place}, {name}" if place else name)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _changed_rows(before, after, place)
    elif json_with_numbers(before) != json_with_numbers(after):
        yield Change(place, before, after)


def _changed_rows(before: list[Any], after: list[Any], place: str) -> Iterator[Change]:
    aligned = SequenceMatcher(None, [*map(json_with_numbers, before)], [*map(json_with_numbers, after)])
    for verb, start, end, new_start, new_end in aligned.get_opcodes():
        pairs = zip_longest(before[start:end], after[new_start:new_end]) if verb != "equal" else ()
        for number, (old, new) in enumerate(pairs, start + 1):
            yield from changes(old, new, f"{place} {number}" if number <= end else f"{place}, added")

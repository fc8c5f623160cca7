"""Bringing together two people's changes to the same draft."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from studio.core.pages.schema_forms.values import MISSING, dumps

# Keys, and in a list an item's name, or else its position.
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Clash:
    place: Place
    mine: Any
    theirs: Any

    @property
    def id(self) -> str:
        """Covers their value, so that a choice never overrides a value that the chooser has not seen."""
        return hashlib.sha256(repr((self.place, _text(self.theirs))).encode()).hexdigest()[:12]


@dataclass
class Merge:
    """`choices` says `mine` or `theirs` by a clash's id. The clashes that it does not settle are collected."""

    choices: Mapping[str, Any] = field(default_factory=dict)
    clashes: list[Clash] = field(default_factory=list)

    def of(self, base: Any, mine: Any, theirs: Any, place: Place = ()) -> Any:
        if _text(mine) in (_text(base), _text(theirs)):
            return theirs
        if _text(theirs) == _text(base):
            return mine
        for kind, merge in ((dict, self._objects), (list, self._lists)):
            if isinstance(mine, kind) and isinstance(theirs, kind) and (base is MISSING or isinstance(base, kind)):
                return merge(kind() if base is MISSING else base, mine, theirs, place)
        return self._clash(place, mine, theirs)

    def _objects(self, base: Any, mine: Any, theirs: Any, place: Place, are_items: bool = False) -> Any:
        merged = {}
        for key in _order(list(base), list(mine), list(theirs)):
            was, ours, others = (side.get(key, MISSING) for side in (base, mine, theirs))
            # Two new steps that happen to share a name are not one step.
            both_added = are_items and was is MISSING and MISSING not in (ours, others) and ours != others
            value = (
                self._clash((*place, key), ours, others) if both_added else self.of(was, ours, others, (*place, key))
            )
            if value is not MISSING:
                merged[key] = value
        return merged

    def _lists(self, base: Any, mine: Any, theirs: Any, place: Place) -> Any:
        named = [_by_name(side) for side in (base, mine, theirs)]
        if all(len(keyed) == len(side) for keyed, side in zip(named, (base, mine, theirs), strict=True)):
            orders = [[key for key in side if all(key in other for other in named)] for side in named]
            if len({tuple(order) for order in orders}) < 3:
                return list(self._objects(named[0], named[1], named[2], place, are_items=True).values())
        elif _edited_in_place(base, mine) and _edited_in_place(base, theirs):
            rows = zip(base, mine, theirs, strict=True)
            return [self.of(was, ours, others, (*place, index)) for index, (was, ours, others) in enumerate(rows)]
        return self._clash(place, mine, theirs)

    def _clash(self, place: Place, mine: Any, theirs: Any) -> Any:
        clash = Clash(place, mine, theirs)
        choice = self.choices.get(clash.id)
        if choice not in ("mine", "theirs"):
            self.clashes.append(clash)
        return theirs if choice == "theirs" else mine


def _text(value: Any) -> str:
    return "" if value is MISSING else dumps(value)


def _by_name(items: list[Any]) -> dict[str, Any]:
    names = [item.get("name") if isinstance(item, dict) else item for item in items]
    return {name: item for name, item in zip(names, items, strict=True) if isinstance(name, str)}


def _edited_in_place(base: list[Any], edited: list[Any]) -> bool:
    """Without names, an item can be recognized only while nothing has been added, removed or moved."""
    return len(base) == len(edited) and all(
        new == old or new not in base for old, new in zip(base, edited, strict=True)
    )


def _order(base: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """The order of whoever changed it, with the other's keys after the ones that they followed."""
    i_moved = [key for key in mine if key in base] != [key for key in base if key in mine]
    order, other = (list(mine), theirs) if i_moved else (list(theirs), mine)
    for index, key in enumerate(other):
        if key not in order:
            order.insert(order.index(other[index - 1]) + 1 if index else 0, key)
    return order

"""JSON and JSON Lines: one row for each object, with nested names joined by dots."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import polars as pl

from documents.readers import limits
from documents.readers.grid import LINE, Grid, frame_of, trimmed
from documents.readers.options import ask
from documents.readers.workbooks import pick_sheet

_GAP = re.compile(r"\s*,?\s*")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
TOO_DEEP = f"The JSON is nested deeper than the limit of {limits.MAX_NESTING} levels."


class Number(str):
    """A JSON number with the digits that it was written with."""


def _number(text: str) -> Number:
    if "e" in text.lower() and abs(Decimal(text).adjusted()) < 38:
        return Number(format(Decimal(text), "f"))
    return Number(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs) and (twice := next((key for key, item in pairs if record[key] != item), None)):
        raise ValueError(f"An object in the JSON has two different values for “{twice}”.")
    return record


_DECODER = json.JSONDecoder(
    parse_float=_number, parse_int=Number, parse_constant=str, object_pairs_hook=_object, strict=False
)


def read_records(text: str, path: str | int | None) -> Grid:
    try:
        values = _values(text)
        first, second = next(values, None), next(values, None)
        if first and not second and not text.lstrip().startswith("[") and (lists := dict(_lists(first[1]))):
            return _from_lists(lists, path)
        return _grid(item for part in ([first, second], values) for item in part if item)
    except json.JSONDecodeError as error:
        raise ValueError(f"The JSON is damaged at line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another, one at a time so that memory stays small."""
    opening = re.match(r"\s*(\[\s*)?", text)
    assert opening
    place, counted, line = opening.end(), 0, 1
    while place < len(text) and not (opening[1] and text[place] == "]"):
        line += text.count("\n", counted, place)
        value, end = _DECODER.raw_decode(text, place)
        yield line, value
        gap = _GAP.match(text, end)
        counted, place = place, gap.end() if gap else end
    if opening[1] and text[place:].strip() != "]":
        raise json.JSONDecodeError("the list does not end with the file", text, place)


def _lists(value: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield prefix + key, item
        yield from _lists(item, f"{prefix}{key}.")


def _from_lists(lists: dict[str, list[Any]], path: str | int | None) -> Grid:
    chosen = next(iter(lists)) if path is None else pick_sheet(list(lists), path)
    grid = _grid(enumerate(lists[chosen], 1))
    grid.source |= {"sheet": chosen, "sheets": list(lists)}
    grid.notices.append(f"The rows are the items of “{chosen}”.")
    if len(lists) > 1 and path is None:
        choices = {f"{name} ({len(items):,} items)": {"sheet": name} for name, items in lists.items()}
        grid.questions.append(ask("The JSON holds several lists. Which one should be read?", choices))
    return grid


def _grid(records: Iterator[tuple[int, Any]]) -> Grid:
    places: dict[str, int] = {}
    numbers: dict[int, list[int]] = defaultdict(list)
    lines: list[int] = []
    frames, rows = [], []
    are_lists = True
    for line, record in records:
        # Items that share a line are told apart by counting on.
        lines.append(line := max(line, lines[-1] + 1) if lines else line)
        are_lists = are_lists and isinstance(record, list)
        row: list[str | None] = [None] * len(places)
        for name, value in _fields(record):
            place = places.setdefault(name, len(places))
            if place == len(row):
                row.append(None)
            if isinstance(value, Number):
                numbers[place].append(line)
            row[place] = _text(value)
        rows.append(row)
        limits.check_shape(len(lines), len(places))
        if len(rows) == 50_000:
            frames.append(frame_of(rows, lines[-len(rows) :]))
            rows = []
    if not places:
        raise ValueError("The JSON is empty: it holds no records.")
    cells = pl.concat([*frames, frame_of(rows, lines[len(lines) - len(rows) :])], how="diagonal")
    names = None if are_lists else [_UNSTORABLE.sub("", name) for name in places]
    exact = {str(place): found for place, found in numbers.items()}
    return Grid(trimmed(cells.cast({LINE: pl.UInt32})), exact, names=names, source={"format": "json"})


def _fields(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > limits.MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict):
                yield from _fields(item, f"{name}{key}.", depth + 1)
            else:
                yield name + key, item
    elif isinstance(value, list):
        yield from ((str(place), item) for place, item in enumerate(value))
    else:
        yield "value", value


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else _written(value)
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def _written(value: Any, depth: int = 0) -> str:
    if depth > limits.MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, list):
        return "[" + ", ".join(_written(item, depth + 1) for item in value) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_written(key)}: {_written(item, depth + 1)}" for key, item in value.items()) + "}"
    if isinstance(value, bool):
        return "true" if value else "false"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)

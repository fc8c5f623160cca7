"""JSON and JSON Lines: one row for each object, with nested names joined by dots."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, compress, islice, repeat
from types import NoneType
from typing import Any

import polars as pl

from documents.readers import limits
from documents.readers.grid import LINE, Grid, trimmed
from documents.readers.options import ask
from documents.readers.workbooks import pick_sheet

BATCH_RECORDS = 5000
_GAP = re.compile(r"\s*,?\s*")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
TOO_DEEP = f"The JSON is nested deeper than the limit of {limits.MAX_NESTING} levels."


class Number(str):
    """A JSON number with the digits that it was written with."""

    __slots__ = ()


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
    places: dict[str, str] = {}
    numbers: dict[str, list[int]] = defaultdict(list)
    frames, count, line, are_lists = [], 0, 0, True
    while batch := list(islice(records, BATCH_RECORDS)):
        # Items that share a line are told apart by counting on.
        lines = [line := max(start, line + 1) for start, _ in batch]
        are_lists = are_lists and all(isinstance(record, list) for _, record in batch)
        rows = [_fields(record) for _, record in batch]
        names = dict.fromkeys(chain.from_iterable(rows))
        for name in names:
            places.setdefault(name, str(len(places)))
        limits.check_shape(count := count + len(rows), len(places))
        columns = [pl.Series(LINE, lines, pl.UInt32)]
        for name in names:
            values = list(map(dict.get, rows, repeat(name)))
            if found := list(compress(lines, map(isinstance, values, repeat(Number)))):
                numbers[places[name]] += found
            columns.append(pl.Series(places[name], _texts(values), pl.String))
        frames.append(pl.DataFrame(columns))
    if not places:
        raise ValueError("The JSON is empty: it holds no records.")
    headings = None if are_lists else [_UNSTORABLE.sub("", name) for name in places]
    cells = trimmed(pl.concat(frames, how="diagonal", rechunk=True))
    return Grid(cells, dict(numbers), names=headings, source={"format": "json"})


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, dict):
        return _flattened(record, "", {}, 0) if dict in map(type, record.values()) else record
    return {str(place): item for place, item in enumerate(record)} if isinstance(record, list) else {"value": record}


def _flattened(record: dict[str, Any], prefix: str, fields: dict[str, Any], depth: int) -> dict[str, Any]:
    if depth > limits.MAX_NESTING:
        raise ValueError(TOO_DEEP)
    for key, item in record.items():
        if isinstance(item, dict):
            _flattened(item, f"{prefix}{key}.", fields, depth + 1)
        else:
            fields[prefix + key] = item
    return fields


def _texts(values: list[Any]) -> list[str | None]:
    is_text = set(map(type, values)) <= {str, Number, NoneType} and "".join(filter(None, values)).isprintable()
    return values if is_text else list(map(_text, values))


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

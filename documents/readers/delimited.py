"""CSV and its relatives. The csv module forgives what polars does not, so polars reads only a long, regular rest."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from documents.readers import limits
from documents.readers.grid import LINE, WIDTH, Grid, frame_of, trimmed
from documents.readers.numbers import number_affix

# In order of preference: where another separator fits as well as the comma, the commas are decimal marks.
DELIMITERS = "\t;|,"
HEAD_BYTES = 32_000
CHUNK_ROWS = 50_000
Record = tuple[int, list[str]]
csv.field_size_limit(limits.MAX_BYTES)


def read_delimited(data: bytes, delimiter: str | None) -> Grid:
    if re.search(rb"\r[^\n]", data[:HEAD_BYTES]):
        data = re.sub(rb"\r*\n|\r", b"\n", data)
    if b"\n" not in (start := data[: 2**22]) and b'"' not in start:
        limits.check_shape(1, max(start.count(mark.encode()) for mark in delimiter or DELIMITERS))
    if declared := re.match(rb'"?sep=([ -~\t])"?\r?\n', data, re.IGNORECASE):
        data, delimiter = data[declared.end() :], delimiter or declared[1].decode()
    if not delimiter:
        data = _unwrapped(data)
        delimiter = find_delimiter(data)
    line_count = _count_lines(data)
    if line_count > limits.MAX_ROWS and b'"' not in data:
        limits.check_shape(line_count, 1)
    cells = _read_quickly(data, delimiter, line_count) if len(data) > 2 * HEAD_BYTES else None
    if cells is None:
        cells = _frame(_records(data, delimiter))
    if declared:
        cells = cells.with_columns(pl.col(LINE) + 1)
    if re.search(rb'(?:^|[\n,;\t|])"?="', data[:HEAD_BYTES]):
        # Exports write ="00731" to stop a spreadsheet from dropping the zeros.
        cells = cells.with_columns(pl.col(pl.String).str.replace(r'^="([^"]*)"$', "$1"))
    source: dict[str, object] = {"format": "csv", "delimiter": delimiter}
    return Grid(trimmed(cells), is_unfinished=not data.endswith(b"\n"), source=source)


def _count_lines(data: bytes) -> int:
    # Several times faster than bytes.count.
    pieces = np.array_split(np.frombuffer(data, np.uint8), len(data) // 2**18 + 1)
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces) + (not data.endswith(b"\n"))


def _unwrapped(data: bytes) -> bytes:
    """A spreadsheet that opened the file with the wrong separator saves each line as one quoted cell."""
    lines = [line for line in _head(data).decode().splitlines()[:50] if line]
    if len(lines) < 2 or not all(re.fullmatch(r'"(?:[^"]|"")*+"', line) for line in lines):
        return data
    if number_affix(lines[0][1:-1]) or not any(all(re.search(rf"{mark}\S", line) for line in lines) for mark in ",;"):
        return data
    return "".join(",".join(row) + "\n" for _, row in _records(data, ",")).encode()


def find_delimiter(data: bytes) -> str:
    head = _head(data)
    lines = [line.strip() for line in head.decode().splitlines()[:50] if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(number_affix(line) for line in lines[1:]):
        return ";"
    scores = {delimiter: regularity(head, delimiter) for delimiter in DELIMITERS}
    others = [line for line in lines if ";" in line or "\t" in line]
    if len(others) == len(lines) and all(line.count(",") == len(re.findall(r"\d,\d\d\b", line)) for line in lines):
        # Every comma is a decimal mark, however regular they are.
        del scores[","]
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def regularity(data: bytes, delimiter: str) -> float:
    """From 0 to 1: how far the delimiter cuts the first lines into the same number of fields."""
    rows = [row for _, row in islice(_records(_head(data), delimiter), 200) if any(row)]
    # A quotation mark left at the edge of a field shows that the line was cut in the wrong place.
    clean = [row for row in rows if not re.search(r'[;\t|,]"|"[;\t|,]', "\n".join(row))]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    return (max(widths.values()) + widths.total() + len(clean)) / (3 * len(rows))


def _head(data: bytes) -> bytes:
    end = data.find(b"\n", HEAD_BYTES)
    return data if end < 0 else data[: end + 1]


def _records(data: bytes, delimiter: str) -> Iterator[Record]:
    """Each record with its first line. A stray quotation mark spoils one line, never the lines after it."""
    source = io.BytesIO(data)
    line = 1
    while True:
        reader = csv.reader(map(bytes.decode, source), delimiter=delimiter, strict=True, skipinitialspace=True)
        start, done = source.tell(), 0
        try:
            for row in reader:
                yield line + done, row
                start, done = source.tell(), reader.line_num
            return
        except csv.Error:
            source.seek(start)
            text = source.readline().decode().rstrip("\r\n").replace("\r", " ")
            yield line + done, _split_loosely(text, delimiter)
            line += done + 1


def _split_loosely(text: str, delimiter: str) -> list[str]:
    # A field is quoted only if a quotation mark closes it right before a delimiter.
    gap = re.escape(delimiter)
    fields = re.findall(rf'(?: *"((?:[^"]|""|"(?! *{gap}))*+)(?:" *)(?={gap})|([^{gap}]*)){gap}', text + delimiter)
    return [re.sub(r'["\\]"', '"', quoted) or bare for quoted, bare in fields]


def _frame(records: Iterator[Record]) -> pl.DataFrame:
    frames = [frame_of([], []).with_columns(pl.lit(0, pl.UInt32).alias(WIDTH))]
    count = 0
    while chunk := list(islice(records, CHUNK_ROWS)):
        lines, rows = zip(*chunk, strict=True)
        widths = pl.Series(WIDTH, list(map(len, rows)), pl.UInt32)
        count += len(rows)
        limits.check_shape(count, max(widths))
        frames.append(frame_of(rows, lines).with_columns(widths))
    return pl.concat(frames, how="diagonal")


def _read_quickly(data: bytes, delimiter: str, line_count: int) -> pl.DataFrame | None:
    head_lines, records = _head(data).count(b"\n"), []
    for next_line, row in _records(data, delimiter):
        if next_line > head_lines:
            break
        records.append((next_line, row))
    else:
        return None
    has_stray_quote = sum(line.count(b'"') for line in islice(io.BytesIO(data), next_line - 1)) % 2
    has_spaced_quote = b'"' in data and f'{delimiter} "'.encode() in data
    if not records or not delimiter.isascii() or has_stray_quote or has_spaced_quote:
        return None
    width = Counter(len(row) for _, row in records).most_common(1)[0][0]
    limits.check_shape(min(line_count, limits.MAX_ROWS), width)
    # polars takes text that starts with “x^” for a compressed file, and raises OSError.
    with contextlib.suppress(pl.exceptions.PolarsError, OSError):
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        rest = pl.read_csv(data, has_header=False, separator=delimiter, skip_lines=next_line - 1, schema=schema)
        limits.check_shape(len(records) + len(rest), width)
        lines = pl.int_range(next_line, pl.len() + next_line)
        if next_line - 1 + len(rest) != line_count:
            breaks = rest.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
            if next_line - 1 + len(rest) + breaks.sum() != line_count:
                return None
            lines += breaks.cum_sum() - breaks
        rest = rest.with_columns(lines.cast(pl.UInt32).alias(LINE), pl.lit(width, pl.UInt32).alias(WIDTH))
        return pl.concat([_frame(iter(records)), rest], how="diagonal")
    return None

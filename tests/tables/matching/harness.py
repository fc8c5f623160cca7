"""Typed files from a few lines of text, and a match over them."""

import re
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl

from studio.core.content.match import MatchRules
from tables.matching.results import MatchResult
from tables.matching.run import run_match

READERS = [(r"-?(0|[1-9]\d*)", int), (r"-?(0|[1-9]\d*)?\.?\d+", Decimal), (r"\d{4}-\d\d-\d\d", date.fromisoformat)]


def typed(text):
    """A frame of text, with each column given the narrowest type that fits."""
    columns = []
    for cells in text:
        filled = [cell for cell in cells if cell]
        padded = any(re.match(r"0\d", cell) for cell in filled)
        fits = (read for pattern, read in READERS if not padded and all(re.fullmatch(pattern, c) for c in filled))
        read = next(fits, str)
        values = [read(cell) if cell else None for cell in cells]
        columns.append(pl.Series(cells.name, values, dtype=None if filled else pl.String))
    return pl.DataFrame(columns)


def table(text):
    """`ref,amount / R1,10.00 / R2,`: rows are parted by slashes."""
    header, *rows = (line.strip().split(",") for line in text.split(" / "))
    return typed(pl.DataFrame(rows, schema=dict.fromkeys(header, pl.String), orient="row"))


def store(folder, sources):
    files = {name: [] for name in sources}
    for name, parts in sources.items():
        for index, part in enumerate(parts if isinstance(parts, list) else [parts]):
            frame = table(part) if isinstance(part, str) else part
            path = folder / f"{name}-{index}.parquet"
            frame.with_row_index("__line__", 2).write_parquet(path)
            files[name].append((path.stem, path))
    return files


def match(folder, sources, *passes, **rules):
    folder = Path(tempfile.mkdtemp(dir=folder))
    files = store(folder, sources)
    rules = MatchRules(sources=dict.fromkeys(sources, "doc:doc_1"), passes=list(passes), **rules)
    run_match(rules, files, folder / "result")
    return MatchResult(folder / "result", files)


def reasons(result):
    return sorted(result.index()["reason"])

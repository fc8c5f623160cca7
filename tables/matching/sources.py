"""A source's files, read as one run of rows. `row` is a position in that run."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from documents.readers.grid import LINE
from documents.readers.traits import Traits

ROW = "__row__"

Files = Mapping[str, Sequence[tuple[str, str | Path]]]


class Part:
    """One document or table."""

    def __init__(self, origin: str, path: str | Path) -> None:
        self.origin, self.path = origin, path
        self.frame = frame = pl.scan_parquet(path, glob=False)
        self.types = {name: dtype for name, dtype in frame.collect_schema().items() if name != LINE}
        self.height: int = frame.select(pl.len()).collect(engine="in-memory").item()

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.path)

    def unreadable(self, column: str) -> pl.Series:
        """Whether each cell is empty only because it could not be read."""
        rows = self.traits.unreadable.get(column, [])
        if rows is None:
            return self.read(column).is_null()
        return pl.repeat(False, self.height, eager=True).scatter(pl.Series(rows, dtype=pl.UInt32), True)

    def read(self, column: str) -> pl.Series:
        # By position, because polars reads a name such as "*" or "^a$" as a pattern.
        return (
            self.frame.select(pl.nth(self.frame.collect_schema().names().index(column)))
            .collect(engine="in-memory")
            .to_series()
        )

    def marks(self) -> pl.Series:
        cells = self.frame.drop(LINE, strict=False).rename({name: f"c{n}" for n, name in enumerate(sorted(self.types))})
        mark = pl.struct(f"c{n}" for n in range(len(self.types))).hash()
        return cells.select(mark).collect(engine="streaming").to_series()


class Source:
    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        if not parts:
            raise ValueError(f"The source '{name}' is empty: give it a document or a table.")
        self.name = name
        self.parts = parts
        self.height = sum(part.height for part in parts)
        self.types = {column: dtype for part in reversed(parts) for column, dtype in part.types.items()}

    def marked(self, rows: pl.DataFrame, alike: Sequence[str] = ()) -> pl.DataFrame:
        """Adds `mark`, a hash of each whole row, which tells different rows apart and orders them by content.

        That reads every column, so it is skipped when the columns in `alike` tell the rows apart already.
        """
        if not rows.height or (alike and rows.select(pl.struct(alike).hash().n_unique()).item() == rows.height):
            return rows.with_columns(mark=pl.lit(0, pl.UInt64))
        return rows.with_columns(mark=self._marks.gather(rows["row"]))

    @cached_property
    def _marks(self) -> pl.Series:
        return pl.concat([part.marks() for part in self.parts], rechunk=True)

    def numbered(self) -> Iterator[tuple[Part, pl.LazyFrame]]:
        start = 0
        for part in self.parts:
            yield part, part.frame.with_row_index(ROW, start)
            start += part.height


def open_sources(files: Files) -> dict[str, Source]:
    return {name: Source(name, [Part(origin, path) for origin, path in held]) for name, held in files.items()}

"""What every tabular format becomes before its layout and types are worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import polars as pl

from documents.readers.options import Question

LINE = "__line__"
# How many fields a delimited line has. Empty cells pad it in the grid.
WIDTH = "__width__"
LOOK_ALIKES = dict(zip("０１２３４５６７８９．，－／\u00a0\u202f", "0123456789.,-/  ", strict=True)) | {
    "\u200b": "",
    "\ufeff": "",
}
RESPELT = rf"[\u0300-\u036f{''.join(LOOK_ALIKES)}]"
Row = Sequence[str | None]


@dataclass
class Grid:
    """`cells` has LINE and a text column for each position, named "0", "1"...; an empty cell is null."""

    cells: pl.DataFrame
    # For a format with types of its own: the lines on which each column holds a real number or an error.
    numbers: dict[str, list[int]] = field(default_factory=dict)
    errors: dict[str, list[int]] = field(default_factory=dict)
    # Set where the format names its columns, so that there is no header to look for.
    names: list[str] | None = None
    # Lines that the format shows to be outside the table.
    asides: list[int] = field(default_factory=list)
    # Whether the last line has no line end.
    is_unfinished: bool = False
    source: dict[str, object] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def positions(self) -> list[str]:
        return [name for name in self.cells.columns if name not in (LINE, WIDTH)]


def frame_of(rows: Sequence[Row], lines: Sequence[int]) -> pl.DataFrame:
    columns = [pl.Series(str(place), cells, pl.String) for place, cells in enumerate(zip_longest(*rows))]
    return pl.DataFrame([pl.Series(LINE, lines, pl.UInt32), *columns])


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    """Without padding, and with one spelling for what looks the same, so that equal values compare as equal."""
    text, size = pl.col(pl.String), pl.col(pl.String).str.len_bytes()
    foreign = _columns_where(cells, text.str.len_chars() != size)
    respelt = _columns_where(cells.select(foreign), text.str.contains(RESPELT))
    cells = cells.with_columns(pl.col(respelt).str.normalize("NFC").str.replace_many(LOOK_ALIKES))
    padded = _columns_where(cells, (text.str.strip_chars().str.len_bytes() != size) | (size == 0))
    return cells.with_columns(pl.col(padded).str.strip_chars().replace("", None))


def _columns_where(cells: pl.DataFrame, test: pl.Expr) -> list[str]:
    """Looking is cheaper than rewriting, and most columns need nothing."""
    return [found.name for found in cells.lazy().select(test.any()).collect() if found.item()]


def spread(values: pl.Series, size: int) -> pl.Series:
    """About `size` values from all over the series."""
    return values.gather_every(len(values) // size | 1)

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
UNTIDY = rf"^\s|\s$|^$|[\u0300-\u036f{''.join(LOOK_ALIKES)}]"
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
    untidy = cells.lazy().select(pl.col(pl.String).str.contains(UNTIDY).any()).collect()
    text = pl.col([name for name in untidy.columns if untidy[name].item()])
    tidy = text.str.normalize("NFC").str.replace_many(LOOK_ALIKES).str.strip_chars().replace("", None)
    return cells.lazy().with_columns(tidy).collect()


def spread(values: pl.Series, size: int) -> pl.Series:
    """About `size` values from all over the series."""
    return values.gather_every(len(values) // size | 1)

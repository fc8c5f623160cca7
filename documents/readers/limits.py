"""How much a file may hold."""

MAX_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 150_000_000
MAX_NESTING = 20
MAX_PAGES = 5000
# Titles, blank lines and totals do not count as rows.
SPARE_LINES = 1000


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_BYTES // 2**20} MB. Split it into smaller files.")


def check_shape(lines: int, columns: int) -> None:
    for count, limit, spare, unit in (
        (lines, MAX_ROWS, SPARE_LINES, "rows"),
        (columns, MAX_COLUMNS, 0, "columns"),
        (lines * columns, MAX_CELLS, 0, "cells"),
    ):
        if count > limit + spare:
            raise ValueError(f"The file has more than the limit of {limit:,} {unit}. Split it into smaller files.")

"""A table's rows as typed columns, for the matcher and for exports."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from documents.query import Query
from documents.storage import scratch_folder
from tables.columns import LINE, Column
from tables.encoding import typed_cells
from tables.models import Row, Table
from tables.queries import selected

CHUNK = 50_000


def stored_frames(rows: QuerySet[Row], columns: list[Column]) -> Iterator[pl.DataFrame]:
    """Chunks of stored values under their column ids, all from one statement. There is at least one."""
    schema = {column.id: pl.String() for column in columns}
    found = rows.values_list("number", Cast("data", TextField())).iterator(CHUNK)
    yield pl.DataFrame(schema={LINE: pl.Int64(), **schema})
    while chunk := list(itertools.islice(found, CHUNK)):
        cells = pl.read_ndjson(io.BytesIO("\n".join(data for _, data in chunk).encode()), schema=schema)
        yield cells.insert_column(0, pl.Series(LINE, [number for number, _ in chunk], pl.Int64))


def write_parquet(table: Table, path: Path | str, query: Query | None = None) -> None:
    """A snapshot with the row numbers in `__line__`. Of a query, only the filter and the sort apply."""
    table = Table.objects.get(pk=table.pk)
    columns = list(table.fields.values())
    with scratch_folder() as folder:
        parts: list[Path] = []
        for frame in stored_frames(selected(table, query or Query()), columns):
            parts.append(folder / f"{len(parts)}.parquet")
            frame.write_parquet(parts[-1], compression="lz4", statistics=False)
        # A write just before the snapshot may have widened a scale, and a narrower one would round its values.
        table.refresh_from_db(fields=["columns"])
        scales = {column["id"]: column["scale"] for column in table.columns}
        for column in columns:
            column.scale = max(column.scale, scales.get(column.id, 0))
        typed = [typed_cells(column).alias(f"typed_{column.id}") for column in columns]
        names = {f"typed_{column.id}": column.name for column in columns}
        pl.scan_parquet(parts, glob=False).select(*typed, LINE).rename(names).sink_parquet(path)

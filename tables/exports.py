"""A table, or some of its rows, as a file to download."""

from typing import Literal

import polars as pl
from django.http import FileResponse

from documents.query import Query
from documents.storage import scratch_folder
from studio.core.jobs.pool import run_heavy
from tables.columns import LINE
from tables.frames import write_parquet
from tables.models import Table
from tables.spreadsheets import XLSX_TYPE, write_csv, write_xlsx

Format = Literal["csv", "xlsx"]
# A larger workbook takes enough time and memory to need a process of its own.
LIGHT_CELLS = 50_000


def download(table: Table, query: Query, format: Format) -> FileResponse:
    with scratch_folder() as folder:
        snapshot, target = folder / "rows.parquet", folder / f"rows.{format}"
        write_parquet(table, snapshot, query)
        rows = pl.scan_parquet(snapshot, glob=False).drop(LINE)
        if format == "csv":
            write_csv(rows, target)
        elif table.row_count * len(table.columns) <= LIGHT_CELLS:
            write_xlsx({table.name: rows}, target)
        else:
            run_heavy(write_xlsx, {table.name: rows}, target)
        kind = "text/csv; charset=utf-8" if format == "csv" else XLSX_TYPE
        # The open file outlives its folder.
        return FileResponse(target.open("rb"), as_attachment=True, filename=f"{table}.{format}", content_type=kind)

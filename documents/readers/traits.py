"""What typed rows cannot show about their number columns. It is stored inside the Parquet file, for the matcher."""

from pathlib import Path

import polars as pl
from pydantic import BaseModel

KEY = "process_studio"
MOST_LISTED = 2000


class Traits(BaseModel):
    # The currency sign or code that a column's amounts were written with.
    units: dict[str, str] = {}
    # The rows whose cell is empty because it could not be read; None if they are too many to list.
    unreadable: dict[str, list[int] | None] = {}

    @classmethod
    def of(cls, path: str | Path) -> "Traits":
        return cls.model_validate_json(pl.read_parquet_metadata(Path(path)).get(KEY, "{}"))

    def note_unreadable(self, column: str, rows: pl.Series) -> None:
        if len(rows):
            self.unreadable[column] = rows.to_list() if len(rows) <= MOST_LISTED else None

    def as_metadata(self) -> dict[str, str]:
        return {KEY: self.model_dump_json()}

"""What reading a file leaves behind."""

from typing import Any, Literal

from pydantic import BaseModel

from documents.readers.options import Question

ROWS_FILE = "rows.parquet"
REMARKS_FILE = "remarks.parquet"


class Outcome(BaseModel):
    kind: Literal["rows", "text"]
    row_count: int
    columns: list[dict[str, Any]]
    source: dict[str, Any] = {}
    layout: str = ""
    remembered: bool = False
    questions: list[Question] = []
    notices: list[str] = []
    skipped: list[dict[str, Any]] = []
    skipped_count: int = 0
    flagged: list[dict[str, Any]] = []
    flagged_count: int = 0

"""Exports of the rows that the rules matched or excluded. They can be long, so they are made in a child process."""

from pathlib import Path
from typing import Literal

import polars as pl

from documents.readers.grid import LINE
from tables.matching.results import LABELS, ORIGIN, MatchResult
from tables.matching.sources import Files
from tables.spreadsheets import write_csv, write_xlsx

# The run waits for the workbook, and people have to open it.
MOST_LISTED = 50_000
Listed = Literal["matched", "excluded"]


def write_workbook(
    sheets: dict[str, pl.DataFrame], folder: Path, files: Files, reopened: list[str], path: Path
) -> None:
    """The given sheets, then each source's matched and excluded rows."""
    result = MatchResult(folder, files)
    for source, counts in result.summary["sources"].items():
        sheets[f"Matched {source}"] = _listed(result, source, "matched", reopened, MOST_LISTED)
        if counts["excluded"]:
            sheets[f"Excluded {source}"] = _listed(result, source, "excluded", [], MOST_LISTED)
    write_xlsx(sheets, path)


def write_rows(folder: Path, files: Files, source: str, state: Listed, reopened: list[str], path: Path) -> None:
    write_csv(_listed(MatchResult(folder, files), source, state, reopened), path)


def _listed(
    result: MatchResult, source: str, state: Listed, reopened: list[str], limit: int | None = None
) -> pl.DataFrame:
    rows = result.rows(source, state, reopened, limit)
    names = {
        LABELS[state]: "Match group" if state == "matched" else "Excluded because",
        ORIGIN: "Read from",
        LINE: "At line",
    }
    rows = rows.select(*names, pl.exclude(*names))
    return rows.rename({ours: name for ours, name in names.items() if name not in rows.columns})

"""Running the matcher for a run, and opening what it stored."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from documents.models import Reading
from documents.readers.outcome import ROWS_FILE
from documents.storage import local_copy, move_to_storage, scratch_folder
from runs.models import Match, Run
from studio.core.content.match import MatchRules
from studio.core.ids import new_id
from studio.core.jobs.lease import release_connection
from studio.core.jobs.pool import run_heavy
from tables.frames import write_parquet
from tables.matching.results import MatchResult
from tables.matching.run import run_match
from tables.models import Table


class Snapshot(NamedTuple):
    """Rows that are not a whole document or table."""

    origin: str
    rows: pl.DataFrame


Origin = Reading | Table | Snapshot


def perform_match(run: Run, name: str, rules: MatchRules, origins: dict[str, list[Origin]]) -> dict[str, Any]:
    """Stores the result's files, and returns the fields of its Match for the step's commit."""
    folder = f"runs/{run.id}/{new_id('match')}"
    with scratch_folder() as work:
        sources = {source: [_stored(each, folder, work) for each in held] for source, held in origins.items()}
        release_connection()
        summary = run_heavy(run_match, rules, _local(sources), work / "result")
        files = [_save(folder, path) for path in sorted((work / "result").iterdir())]
    rules_used = rules.model_dump(mode="json", include=set(MatchRules.model_fields), exclude_defaults=True)
    return {"run": run, "name": name, "rules": rules_used, "sources": sources, "files": files, "summary": summary}


def origins_of(rules: MatchRules, origin: Callable[[str], Iterable[Origin]]) -> dict[str, list[Origin]]:
    origins = {
        source: [each for held in all_held for each in origin(held)] for source, all_held in rules.references().items()
    }
    for source, held in origins.items():
        if not held:
            raise ValueError(f"The source “{source}” was given no document.")
        if any(isinstance(each, Reading) and each.kind != "rows" for each in held):
            raise ValueError(f"The source “{source}” is text, and only rows can be matched.")
    return origins


def result_of(match: Match) -> MatchResult:
    (folder,) = {local_copy(name).parent for name in match.files}
    return MatchResult(folder, _local(match.sources))


def verdict_of(matches: Iterable[Match]) -> str | None:
    """The engine's own word on the evidence. Zero rows is never clean."""
    verdicts = {"exceptions" if m.summary["exception_count"] else "no_rows" if m.is_empty else "clean" for m in matches}
    return next((verdict for verdict in ("exceptions", "no_rows", "clean") if verdict in verdicts), None)


def _stored(origin: Origin, folder: str, scratch: Path) -> tuple[str, str]:
    if isinstance(origin, Reading):
        return f"doc:{origin.document_id}", f"{origin.folder}/{ROWS_FILE}"
    # A table goes on changing, so the evidence keeps the rows as they were.
    snapshot = scratch / f"{new_id('table')}.parquet"
    if isinstance(origin, Snapshot):
        origin.rows.write_parquet(snapshot)
        return origin.origin, _save(folder, snapshot)
    write_parquet(origin, snapshot)
    return f"table:{origin.name}", _save(folder, snapshot)


def _save(folder: str, path: Path) -> str:
    return move_to_storage(path, f"{folder}/{path.name}")


def _local(sources: dict[str, list[tuple[str, str]]]) -> dict[str, list[tuple[str, Path]]]:
    return {source: [(origin, local_copy(name)) for origin, name in held] for source, held in sources.items()}

"""Trying a match step's rules on chosen files. Nothing is stored."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pydantic

from documents.models import Reading
from documents.references import ready_reading
from documents.storage import scratch_folder
from runs.evidence.matches import Origin, origins_of
from studio.core.content.match import MatchRules
from studio.core.jobs.pool import run_heavy
from studio.core.orgs.models import Org
from studio.editor.drafts import Draft, in_plain_words
from tables.frames import write_parquet
from tables.matching.proposals import propose
from tables.matching.run import run_match
from tables.models import Table


def match_rate(org: Org, step: Draft, samples: Mapping[str, str]) -> dict[str, Any]:
    """The step's summary, with the share of rows matched. Raises ValueError when the rules do not fit the files."""
    rules = _rules({key: value for key, value in step.items() if key in MatchRules.model_fields})
    origins = origins_of(rules, lambda held: [_origin(org, held, samples)])
    files = tuple(
        (source, tuple((each, getattr(each, "version", 0)) for each in held)) for source, held in origins.items()
    )
    summary = _summary(rules.model_dump_json(), files)
    sources = {name: counts | {"rate": _rate([counts])} for name, counts in summary["sources"].items()}
    return summary | {"sources": sources, "rate": _rate(list(sources.values()))}


def with_proposed_rules(org: Org, step: Draft, samples: Mapping[str, str]) -> Draft:
    """The step with the same sources, and rules worked out from their rows."""
    sources = _rules({"sources": step.get("sources", {}), "passes": [{"match_on": ["any"]}]})
    origins = origins_of(sources, lambda held: [_origin(org, held, samples)])
    with scratch_folder() as folder:
        proposal = run_heavy(propose, {name: [_file(each, folder) for each in held] for name, held in origins.items()})
    proposed = proposal.rules.model_dump(mode="json", exclude_defaults=True, exclude={"sources"})
    return {key: value for key, value in step.items() if key not in ("fields", "derived")} | proposed


def _rules(stated: Draft) -> MatchRules:
    try:
        return MatchRules.model_validate(stated)
    except pydantic.ValidationError as error:
        raise in_plain_words(error) from error


def _rate(sources: list[dict[str, Any]]) -> float | None:
    considered = sum(counts["matched"] + counts["open"] for counts in sources)
    return sum(counts["matched"] for counts in sources) / considered if considered else None


def _origin(org: Org, held: str, samples: Mapping[str, str]) -> Origin:
    if held.startswith("table:"):
        table = org.tables.filter(name=held.removeprefix("table:")).first()
        if table is None:
            raise ValueError(f"There is no table for “{held}”.")
        return table
    if held.startswith("@") and held.removeprefix("@input.") not in samples:
        raise ValueError(f"Choose a sample file for {held}.")
    return ready_reading(org, samples.get(held.removeprefix("@input."), held).removeprefix("doc:"))


# Most changes to a form leave the rules alone. A reading never changes, and a table is keyed with its version.
@lru_cache(maxsize=64)
def _summary(rules: str, files: tuple[tuple[str, tuple[tuple[Origin, int], ...]], ...]) -> dict[str, Any]:
    with scratch_folder() as folder:
        paths = {source: [_file(each, folder) for each, _ in held] for source, held in files}
        return run_heavy(run_match, MatchRules.model_validate_json(rules), paths, folder / "result")


def _file(origin: Origin, folder: Path) -> tuple[str, Path]:
    if isinstance(origin, Reading):
        return f"doc:{origin.document_id}", origin.local_path()
    assert isinstance(origin, Table)
    write_parquet(origin, folder / f"{origin.pk}.parquet")
    return f"table:{origin.name}", folder / f"{origin.pk}.parquet"

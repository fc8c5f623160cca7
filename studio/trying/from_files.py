"""A draft reconciliation, worked out from the values in some documents. No model is called."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import PurePath
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import slugify

from documents.references import ready_reading
from runs.engine.values import document_id
from studio.catalog.entry import document, reconciliation
from studio.core.cases.models import Case
from studio.core.errors import blamed_on
from studio.core.orgs.models import Member
from studio.editor.lifecycle import free_slug
from studio.editor.match_rate import match_rate, with_proposed_rules
from studio.editor.publishing import create_case

MOST_FILES = 8
OBJECTIVE = (
    "You review what the rules could not reconcile. Say match where a candidate is plainly the same item. Accept a "
    "difference that the rows themselves explain, and reject one that looks like an error or a double entry. "
    "Otherwise say unsure, and name what a person should check."
)


def draft_from_files(member: Member, references: Sequence[str], name: str = "") -> tuple[Case, dict[str, Any]]:
    """The new case, and its match rate on these documents."""
    with blamed_on("documents"):
        ids = list(dict.fromkeys(map(document_id, references)))
        if not 2 <= len(ids) <= MOST_FILES:
            raise ValueError(f"Choose from two to {MOST_FILES} different documents.")
        readings = [ready_reading(member.org, each) for each in ids]
        if prose := [each.document.name for each in readings if each.kind != "rows"]:
            raise ValidationError({"documents": f"“{prose[0]}” is text, and only rows can be matched."})
        titles = [PurePath(each.document.name).stem for each in readings]
        names = _source_names(titles)
        samples = {source: f"doc:{each}" for source, each in zip(names, ids, strict=True)}
        step = {"name": "match", "sources": {source: f"@input.{source}" for source in names}}
        step = with_proposed_rules(member.org, step, samples)
        rate = match_rate(member.org, step, samples)
    content = {
        "inputs": [document(source, title[:200]) for source, title in zip(names, titles, strict=True)],
        "steps": reconciliation(step, OBJECTIVE),
    }
    name = name or f"Reconcile {', '.join(titles[:-1])} and {titles[-1]}"[:120]
    return create_case(member, free_slug(member.org, name), name, content, samples=samples), rate


def _source_names(titles: list[str]) -> list[str]:
    """Without figures, since next month's file fills the same input."""
    names: list[str] = []
    for title in titles:
        stem = "_".join(re.findall("[a-z]+", slugify(title)))[:40].strip("_") or "file"
        names.append(next(name for n in count(1) if (name := f"{stem}_{n}" if n > 1 else stem) not in names))
    return names

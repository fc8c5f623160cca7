"""A rehearsal as its page, the API and the command all tell it."""

from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel, Field

from runs.models import Rehearsal
from runs.models.trials import RehearsalStatus
from runs.trials.rehearsing import spent_nano
from runs.trials.results import Comparison, Totals, comparisons, totals
from studio.core.money import to_dollars


class RehearsalBrief(BaseModel):
    id: int
    status: RehearsalStatus
    connection: str | None
    revision: int | None = Field(description="The published revision beside which the draft ran, if they differ")
    budget_usd: Decimal
    created: datetime


class RehearsalReport(RehearsalBrief):
    spent_usd: Decimal
    runs_finished: int
    runs_planned: int
    regressions: int
    draft: Totals
    published: Totals | None
    examples: list[Comparison]


def brief_of(rehearsal: Rehearsal) -> RehearsalBrief:
    return RehearsalBrief(
        id=rehearsal.pk,
        status=RehearsalStatus(rehearsal.status),
        connection=rehearsal.connection or None,
        revision=rehearsal.revision.number if rehearsal.revision else None,
        budget_usd=to_dollars(rehearsal.budget_nano),
        created=rehearsal.created,
    )


def report_of(rehearsal: Rehearsal) -> RehearsalReport:
    examples = comparisons(rehearsal)
    draft = totals([each.draft for each in examples])
    published = totals([each.published for each in examples]) if rehearsal.revision_id else None
    return RehearsalReport(
        **dict(brief_of(rehearsal)),
        spent_usd=to_dollars(spent_nano(rehearsal)),
        runs_finished=draft.finished + (published.finished if published else 0),
        runs_planned=len(examples) * (2 if published else 1),
        regressions=sum(each.outcome == "regressed" for each in examples),
        draft=draft,
        published=published,
        examples=examples,
    )

"""How one take went, and how the draft's compares with the published revision's."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

from runs.context.results import plain
from runs.models import Rehearsal, Status, Take
from runs.spend.reserve import REHEARSAL_BUDGET
from runs.trials.effects import canonical, digest
from runs.trials.expectations import Expectations
from runs.trials.observing import Observed
from runs.trials.replaying import UNDECIDED
from studio.core.money import to_dollars

MOST_LISTED, LONGEST_SHOWN = 50, 300
Outcome = Literal["waiting", "not_run", "passed", "fixed", "failed", "regressed", "still_failing"]


class Figures(BaseModel):
    agreed: int = Field(0, description="Of the `reviewed` verdicts and proposals, those on which reviewers agreed")
    reviewed: int = 0
    llm_calls: int = 0
    tokens: int = 0
    cost_usd: Decimal = Decimal(0)


class TakeResult(Figures):
    passed: bool = False
    over_budget: bool = False
    failures: list[str] = Field([], description="The expectations that it did not meet")
    unrecorded: list[str] = Field([], description="The calls and pauses for which the example has no answer")
    facts: dict[str, str] = Field({}, description="What it did")


class Changed(BaseModel):
    what: str
    published: str | None
    draft: str | None


class Comparison(BaseModel):
    example: int | None
    name: str
    outcome: Outcome
    draft_run: str | None
    draft: TakeResult | None
    published_run: str | None
    published: TakeResult | None
    changes: list[Changed]


class Totals(Figures):
    finished: int = 0
    passed: int = 0


def result_of(take: Take) -> TakeResult:
    assert take.run
    run, seen, expected = take.run, Observed(take.run), Expectations.model_validate(take.expected)
    known: dict[str, Any] = take.example.exceptions if take.example else {}
    now = {key: each for each in seen.exceptions if each.opinion for key in (each.id, each.rows)}
    found = {id: now.get(id) or now.get(each["rows"]) for id, each in known.items()}
    verdicts = {id: each.opinion for id, each in found.items() if each and each.opinion}
    labels = {id: each["label"] for id, each in known.items()}
    decided = [id for id, each in known.items() if each["verdict"] and (each["opinion"] or id in verdicts)]
    gaps = list(run.marks.exclude(gap="").values_list("key", "gap"))
    cut_short = run.subtree().filter(status=Status.BUDGET_EXCEEDED, stop_reason__contains=REHEARSAL_BUDGET).first()
    # A run that the rehearsal's budget cut short says nothing about the draft.
    failures = [cut_short.stop_reason] if cut_short else list(expected.failures(seen, verdicts, labels))
    is_incomplete = any(key == UNDECIDED or not expected.allow_unrecorded_calls for key, _ in gaps)
    return TakeResult(
        passed=not (failures or is_incomplete),
        over_budget=bool(cut_short),
        failures=_listed(failures),
        unrecorded=_listed([gap for _, gap in gaps]),
        facts=dict(_facts(seen)) | {f"Verdict on {labels[id]}": verdict for id, verdict in verdicts.items()},
        agreed=sum(verdicts.get(id) == known[id]["verdict"] for id in decided)
        + len(seen.proposals)
        - len(seen.corrected),
        reviewed=len(decided) + len(seen.proposals),
        llm_calls=run.llm_calls,
        tokens=run.input_tokens + run.output_tokens,
        cost_usd=to_dollars(run.charged_nano),
    )


def comparisons(rehearsal: Rehearsal) -> list[Comparison]:
    takes = list(rehearsal.takes.defer("expected"))
    published = {take.position: take for take in takes if not take.of_draft}
    return [_compared(rehearsal, take, published.get(take.position)) for take in takes if take.of_draft]


def totals(results: list[TakeResult | None]) -> Totals:
    done = [each for each in results if each]
    sums = {name: sum(getattr(each, name) for each in done) for name in [*Figures.model_fields, "passed"]}
    return Totals(finished=sum(not each.over_budget for each in done), **sums)


def _compared(rehearsal: Rehearsal, ours: Take, theirs: Take | None) -> Comparison:
    draft, published = (TakeResult(**take.result) if take and take.result else None for take in (ours, theirs))
    whole = published if published and not published.over_budget else None
    outcome: Outcome
    if draft is None or draft.over_budget:
        outcome = "waiting" if rehearsal.is_live else "not_run"
    elif draft.passed:
        outcome = "fixed" if whole and not whole.passed else "passed"
    elif whole is None:
        outcome = "failed"
    else:
        # Failing in a new way is a regression, even where the published revision fails in another.
        is_old = {*draft.failures, *draft.unrecorded} <= {*whole.failures, *whole.unrecorded}
        outcome = "still_failing" if is_old else "regressed"
    before, after = (whole.facts, draft.facts) if whole and draft else ({}, {})
    changes = [Changed(what=what, published=before.get(what), draft=after.get(what)) for what in before | after]
    return Comparison(
        example=ours.example_id,
        name=ours.name,
        outcome=outcome,
        draft_run=ours.run_id,
        draft=draft,
        published_run=theirs.run_id if theirs else None,
        published=published,
        changes=[each for each in changes if each.published != each.draft],
    )


def _facts(seen: Observed) -> Iterator[tuple[str, str]]:
    run = seen.run
    yield "Status", Status(run.status).label
    if isinstance(run.answer, dict):
        yield from ((f"Answer: {name}", _short(value)) for name, value in run.answer.items() if value is not None)
    elif run.answer is not None:
        yield "Answer", _short(run.answer)
    if seen.exception_count is not None:
        yield "Exceptions", f"{seen.exception_count:,}"
    if seen.proposals:
        yield "Proposals corrected", f"{len(seen.corrected):,}"
    for target, count in seen.write_counts.items():
        rows = canonical(seen.written_rows[target])
        yield f"Written to {target}", f"{count:,}: {_short(rows)}" if rows else f"{count:,}"


def _short(value: Any) -> str:
    """Ends in a digest, so that a change past the cut still shows as one."""
    text = plain(value)
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}… [{digest(text)[:6]}]"


def _listed(sentences: list[str]) -> list[str]:
    rest = sentences[MOST_LISTED:]
    return sentences[:MOST_LISTED] + ([f"And {len(rest):,} more [{digest(rest)[:6]}]."] if rest else [])

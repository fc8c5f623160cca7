"""What an example asks of a run. An empty field asks nothing."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from runs.actions.base import count_of
from runs.context.results import plain
from runs.models import Status
from runs.trials.observing import Observed
from studio.core.content.base import Strict
from studio.core.content.limits import Count, Dollars
from studio.core.money import to_dollars

Ending = Literal[
    "completed", "failed", "cancelled", "max_iterations", "timeout", "budget_exceeded", "stuck", "context_overflow"
]
Text = Annotated[str, Field(max_length=1000)]
# Without leading zeros, so that the reference 007 is not the reference 7.
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)


class ExpectedField(Strict, coerce_numbers_to_str=True):
    field: Text = Field(title="Field")
    equals: Text = Field(title="Must be")


class ExpectedWrite(Strict, coerce_numbers_to_str=True):
    to: Text = Field(title="Table or tool")
    count: Count | None = Field(None, title="Rows or calls")
    including: list[dict[Text, Text]] = Field(
        [], max_length=100, title="Among them", description="Any of a row's cells."
    )


class ExpectedVerdict(Strict):
    exception: Text = Field(title="Exception")
    verdict: Literal["accept", "reject", "match", "unsure"] = Field(title="The model must say")


class Expectations(Strict):
    status: Ending | None = Field(None, title="How it ends")
    max_cost_usd: Dollars | None = Field(None, title="Most it may cost", description="In US dollars.")
    exception_count: Count | None = Field(None, title="Exceptions that the rules leave")
    max_corrections: Count | None = Field(
        None, title="Most corrections", description="Proposals that a reviewer had to edit or reject."
    )
    answer_contains: Text | None = Field(None, title="The answer contains", description="Capitals do not matter.")
    allow_unrecorded_calls: bool = Field(
        False, title="Pass even if an outside call has no recording", description="It is still reported, and not made."
    )
    answer: list[ExpectedField] = Field([], max_length=100, title="Answer fields")
    writes: list[ExpectedWrite] = Field([], max_length=200, title="Rows written and changes sent")
    verdicts: list[ExpectedVerdict] = Field([], max_length=2000, title="Verdicts on exceptions")

    def failures(self, seen: Observed, verdicts: dict[str, str], labels: dict[str, str]) -> Iterator[str]:
        """One sentence for each that the run does not meet. `verdicts` are the model's, by the example's ids."""
        run = seen.run
        if self.status and run.status != self.status:
            ended, wanted = (Status(each).label.lower() for each in (run.status, self.status))
            yield f"It ended “{ended}”, not “{wanted}”. {run.stop_reason[:300]}"
        if self.max_cost_usd is not None and to_dollars(run.charged_nano) > self.max_cost_usd:
            # Without the figure, which differs on every run and would make an old failure look new.
            yield f"It cost more than ${self.max_cost_usd:f}."
        if self.exception_count not in (None, seen.exception_count):
            yield f"The rules left {count_of(seen.exception_count or 0, 'exception')}, not {self.exception_count:,}."
        if self.max_corrections is not None and len(seen.corrected) > self.max_corrections:
            yield f"Reviewers had to edit or reject {count_of(len(seen.corrected), 'proposal')}."
        if self.answer_contains and self.answer_contains.casefold() not in plain(run.answer or "").casefold():
            yield f"The answer does not contain “{self.answer_contains}”."
        for each in self.answer:
            given = run.answer.get(each.field) if isinstance(run.answer, dict) else None
            if not is_same(given, each.equals):
                said = "missing" if given is None else f"“{plain(given)[:200]}”"
                yield f"The answer's {each.field} is {said}, not “{each.equals}”."
        for write in self.writes:
            yield from _write_failures(write, seen)
        for wanted_verdict in self.verdicts:
            name, verdict = wanted_verdict.exception, wanted_verdict.verdict
            if verdicts.get(name) != verdict:
                said = f"said {verdicts[name]}" if name in verdicts else "gave no verdict"
                yield f"On {labels.get(name, name)}, the model {said}, not {verdict}."


def is_same(value: Any, expected: str) -> bool:
    text = "" if value is None else plain(value).strip()
    if NUMBER.fullmatch(text) and NUMBER.fullmatch(expected):
        return Decimal(text) == Decimal(expected)
    return text == expected.strip()


def _write_failures(wanted: ExpectedWrite, seen: Observed) -> Iterator[str]:
    count, rows = seen.write_counts.get(wanted.to, 0), seen.written_rows.get(wanted.to, [])
    if wanted.count not in (None, count):
        yield f"Rows or calls sent to {wanted.to}: {count:,}, not {wanted.count:,}."
    for cells in wanted.including:
        if not any(all(is_same(row.get(name), text) for name, text in cells.items()) for row in rows):
            yield f"{wanted.to} got nothing with {', '.join(f'{name} {text}' for name, text in cells.items())}."

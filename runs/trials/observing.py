"""What a finished run did, read from its trace. Examples are made from this, and rehearsals judged by it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from documents.models import Reading
from runs.actions.http_request import HttpCall
from runs.engine.plan import ActionSpec, Plan
from runs.engine.values import document_id
from runs.exceptions.standing import Standing
from runs.models import Match, Phase, Review, Run, Step
from runs.trials.effects import RECORDED_KINDS, canonical, digest
from studio.core.content.steps import ActionStep
from tables.models import Table

MOST_EXCEPTIONS = 2000
# What the model should have advised, for each state in which people leave an exception.
VERDICTS = {"matched": "match", "accepted": "accept", "rejected": "reject", "carried_forward": "unsure"}


class ToolUse(NamedTuple):
    run: Run
    step: Step
    spec: ActionSpec
    arguments: dict[str, Any]
    approval: Review | None


class Judged(NamedTuple):
    """An exception. Its id depends on the rules; `rows` does not."""

    id: str
    rows: str
    label: str
    opinion: str | None
    verdict: str | None


class Observed:
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def reviews(self) -> list[Review]:
        decided = Review.objects.filter(run__root_id=self.run.pk, status=Review.Status.DECIDED)
        return list(decided.exclude(decided_by=None).select_related("run", "step", "match"))

    @cached_property
    def proposals(self) -> list[Review]:
        """The approvals of arguments that a model had a hand in."""
        return [each for each in self.reviews if each.arguments is not None and self.run.llm_calls]

    @cached_property
    def corrected(self) -> list[Review]:
        return [each for each in self.proposals if is_correction(each)]

    @cached_property
    def uses(self) -> list[ToolUse]:
        """Each call of a table or outside tool that no person rejected."""
        runs = {run.pk: (run, Plan.model_validate(run.plan)) for run in self.run.subtree()}
        approvals = {each.step_id: each for each in self.reviews if each.kind == Review.Kind.APPROVAL}
        steps = Step.objects.filter(run__root_id=self.run.pk, phase=Phase.DONE).defer("reply", "thought", "shown")
        found = []
        for step in steps.order_by("id"):
            (run, plan), approval = runs[step.run_id], approvals.get(step.pk)
            spec = _spec_of(step, run, plan)
            if spec and spec.kind in RECORDED_KINDS and not (approval and approval.decision != "approve"):
                found.append(
                    ToolUse(run, step, spec, approval.decided_arguments if approval else step.action_input, approval)
                )
        return found

    @cached_property
    def targets(self) -> dict[str, str]:
        """For each tool that changes something, its table's name or else its own."""
        specs = [*Plan.model_validate(self.run.plan).actions.values(), *(use.spec for use in self.uses)]
        tables = dict(Table.objects.filter(org=self.run.org_id).values_list("pk", "name"))
        return {spec.name: tables.get(spec.config.get("table", 0), spec.name) for spec in specs if changes(spec)}

    @cached_property
    def written_rows(self) -> dict[str, list[dict[str, Any]]]:
        """An outside call's arguments count as one row. Rows passed as a document are only counted."""
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for target, use in self._writes():
            given = use.arguments["rows"] if use.spec.kind == "table_write" else [use.arguments]
            rows[target] += given if isinstance(given, list) else []
        return dict(rows)

    @cached_property
    def write_counts(self) -> dict[str, int]:
        counts = Counter({target: len(rows) for target, rows in self.written_rows.items()})
        for target, use in self._writes():
            if use.spec.kind == "table_write" and isinstance(held := use.arguments["rows"], str):
                reading = Reading.objects.filter(pk=use.run.plan["documents"][document_id(held)]).first()
                counts[target] += reading.row_count if reading else 0
        return dict(counts)

    def _writes(self) -> Iterator[tuple[str, ToolUse]]:
        return ((self.targets[use.spec.name], use) for use in self.uses if use.step.success and changes(use.spec))

    @cached_property
    def matches(self) -> list[Match]:
        return list(Match.objects.filter(run__root_id=self.run.pk))

    @property
    def exception_count(self) -> int | None:
        return sum(match.summary["exception_count"] for match in self.matches) if self.matches else None

    @cached_property
    def exceptions(self) -> list[Judged]:
        """Those that the model or a person judged, largest money first."""
        return [each for match in self.matches for each in _judged(match)][:MOST_EXCEPTIONS]


def changes(spec: ActionSpec) -> bool:
    if spec.kind == "http":
        return HttpCall.model_validate(spec.config).changes_something
    return spec.kind == "table_write" or bool(spec.config.get("changes"))


def is_correction(review: Review) -> bool:
    return review.decision != "approve" or canonical(review.arguments) != canonical(review.decided_arguments)


def row_marks(standing: Standing) -> dict[str, str]:
    """Each open row's money. A table's rows may have moved since, and this tells when a position means another."""
    money = pl.col("money").cast(pl.Float64).cast(pl.String).fill_null("")
    return dict(standing.rows.select("row_id", money).rows())


def _spec_of(step: Step, run: Run, plan: Plan) -> ActionSpec | None:
    if step.kind == Step.Kind.TURN:
        return plan.actions.get(step.action)
    stated = plan.workflow.steps[step.iteration - 1] if plan.kind == "workflow" else None
    if (
        not isinstance(stated, ActionStep)
        or stated.for_each
        or run.outputs.get(stated.name) in (None, {"skipped": True})
    ):
        return None
    return plan.actions[stated.action]


def _judged(match: Match) -> Iterator[Judged]:
    standing, opinions = Standing(match), dict(match.opinions.values_list("exception_id", "decision"))
    judged = standing.exceptions.filter((pl.col("state") != "open") | pl.col("id").is_in(list(opinions)))
    rows, marks = standing.rows.group_by("id").agg("row_id"), row_marks(standing)
    for each in judged.head(MOST_EXCEPTIONS).join(rows, on="id", maintain_order="left").iter_rows(named=True):
        worth = "" if each["money"] is None else f" {each['money']:,f} {each['currency']}".rstrip()
        signature = digest([match.name, sorted((row, marks[row]) for row in each["row_id"])])[:16]
        label = f"{each['reason']}{worth} ({each['id']})"
        yield Judged(each["id"], signature, label, opinions.get(each["id"]), VERDICTS.get(each["state"]))

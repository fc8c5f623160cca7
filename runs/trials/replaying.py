"""People's decisions, as an example keeps them and as a rehearsal gives them again."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from rapidfuzz import fuzz

from runs.engine.endings import end_cancelled
from runs.engine.values import checked_values
from runs.exceptions.standing import Standing
from runs.models import Decision, Mark, Match, Review, Run, Step
from runs.reviews.deciding import open_reviews, record, workflow_step_of
from runs.trials.effects import canonical
from runs.trials.observing import row_marks
from studio.core.content.steps import ActionStep, FormStep

Kept = dict[str, Any]
UNDECIDED = "undecided"
FIGURE = re.compile(r"\w*\d(?:[\w.,-]*\w)?")
LEAST_LIKENESS = 70
COPIED = ("kind", "rows", "figures", "money", "currency", "note", "by_id", "exception_id")


def kept(review: Review) -> Kept:
    fields = ("kind", "question", "decision", "text", "arguments", "decided_arguments", "decided_by_id")
    said = {name: getattr(review, name) for name in fields} | {"place": _place(review)}
    if review.match:
        marks, decisions = row_marks(Standing(review.match)), review.match.decisions.filter(undone_at=None)
        said["exceptions"] = [
            each | {"marks": [marks.get(row) for row in each["rows"]]} for each in decisions.values(*COPIED)
        ]
    return said


def replay(run: Run, decisions: list[Kept]) -> None:
    """Answers each pause of the tree. One that nobody answered in the example ends the run."""
    for review in open_reviews(run).select_related("run", "step", "match"):
        with transaction.atomic():
            run.lock_tree()
            if review.row().filter(status=Review.Status.OPEN).exists():
                _answer(run, review, decisions)


def _answer(run: Run, review: Review, decisions: list[Kept]) -> None:
    used = set(run.marks.filter(key__startswith="decision ").values_list("key", flat=True))
    place = _place(review)
    for number, earlier in enumerate(decisions):
        fits = f"decision {number}" not in used and (earlier["kind"], earlier["place"]) == (review.kind, place)
        if fits and (said := _as_answer(review, earlier)):
            Mark.objects.create(root=run, key=f"decision {number}")
            if review.match:
                _decide_exceptions(review.match, earlier["exceptions"])
            record(None, review, said["decision"], said["text"], decided_arguments=said["decided_arguments"])
            review.row().update(decided_by=earlier["decided_by_id"])
            return
    gap = f"No recorded decision answers “{review.question[:300]}”"
    Mark.objects.create(root=run, key=UNDECIDED, gap=gap)
    end_cancelled(run, gap)


def _place(review: Review) -> str:
    """The tool that is to be approved, or else the step or agent that asks."""
    step = workflow_step_of(review)
    if review.match:
        return review.match.name
    if review.arguments is not None:
        return step.action if isinstance(step, ActionStep) else review.step.action
    return f"{review.run.title if review.run.parent_id else ''}/{step.name if step else ''}"


def _as_answer(review: Review, earlier: Kept) -> Kept | None:
    """A decision holds only for what was decided: the same arguments, or a question with the same figures."""
    if review.arguments is not None:
        if canonical(review.arguments) == canonical(earlier["arguments"]):
            return earlier
        as_corrected = canonical(review.arguments) == canonical(earlier["decided_arguments"])
        return earlier | {"decided_arguments": review.arguments} if as_corrected else None
    if review.match or review.kind == Review.Kind.ESCALATION:
        return earlier
    now, then = review.question.casefold(), earlier["question"].casefold()
    is_reworded = review.step.kind == Step.Kind.WORKFLOW or fuzz.token_sort_ratio(now, then) >= LEAST_LIKENESS
    if not is_reworded or set(FIGURE.findall(now)) != set(FIGURE.findall(then)):
        return None
    if isinstance(step := workflow_step_of(review), FormStep) and earlier["decision"] != "reject":
        given = {each.name: earlier["decided_arguments"].get(each.name) for each in step.fields}
        try:
            return earlier | {"decided_arguments": checked_values(step.fields, given, "arguments")}
        except ValidationError:
            return None
    return earlier


def _decide_exceptions(match: Match, earlier: list[Kept]) -> None:
    """A decision is repeated where all of its rows are open again. Exceptions that are new stay undecided."""

    def copy(each: Kept, **changes: Any) -> Decision:
        return Decision(match=match, **{name: each[name] for name in COPIED} | changes)

    result = Standing(match).result
    for each in earlier:
        if each["kind"] == Decision.Kind.REOPEN:
            members = result.group_rows(int(each["exception_id"].removeprefix("group_")))
            if [f"{source}:{row}" for source, row in members.iter_rows()] == each["rows"]:
                copy(each).save()
    standing = Standing(match)
    marks, ids = row_marks(standing), dict(standing.rows.select("row_id", "id").rows())
    Decision.objects.bulk_create(
        copy(each, exception_id=ids[each["rows"][0]])
        for each in earlier
        if each["kind"] != Decision.Kind.REOPEN and [marks.get(row) for row in each["rows"]] == each["marks"]
    )

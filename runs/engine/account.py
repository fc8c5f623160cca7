"""The small account of a previous run that its continuation starts with."""

from collections import Counter
from typing import Any

from django.db.models import QuerySet

from runs.actions.builtin import COMPLETE, RETRIEVE, STORE
from runs.context.results import as_data, plain, shortened, within
from runs.engine.plan import Account
from runs.models import Review, Run, Step
from studio.core.budgeter.tokens import Tokenizer

LONGEST_PART = 4000
MOST_WRITES = 200
LONGEST_STEP, LONGEST_WRITE = 80, 300
# Memory ends with its run, and the answer has a line of its own.
UNQUOTED = (STORE, RETRIEVE, COMPLETE)
BY = " by "


def account_of(run: Run) -> Account:
    confidence = "" if run.confidence is None else f" Confidence: {run.confidence}."
    # A chain of continuations must not forget what its first run wrote. A trial wrote nothing.
    writes = [*(run.plan["account"] or {}).get("writes", []), *([] if run.trial else _write_lines(run))]
    return Account(
        objective=(run.plan["content"].get("objective") or run.title)[:LONGEST_PART],
        ending=f"It ended as {run.status}. {run.stop_reason[:300]}{confidence}",
        answer="" if run.answer is None else plain(run.answer)[:LONGEST_PART],
        steps=_step_lines(run),
        writes=writes[-MOST_WRITES:],
    )


def writing_steps(run: Run) -> QuerySet[Step]:
    return Step.objects.filter(run__in=run.subtree()).exclude(effect="").order_by("started", "id")


def writes_of(run: Run) -> list[str]:
    return list(writing_steps(run).values_list("effect", flat=True))


def _step_lines(run: Run) -> list[str]:
    steps = run.steps.filter(kind__in=[Step.Kind.TURN, Step.Kind.WORKFLOW])
    count = steps.count()
    if count <= 5:
        return list(map(_step_line, steps))
    return [*map(_step_line, steps[:2]), f"({count - 5} more steps)", *map(_step_line, steps[count - 3 :])]


def _step_line(step: Step) -> str:
    # A write is quoted below, as it was made.
    asked = "" if step.action in UNQUOTED or step.effect else _quoted(step.action_input, LONGEST_STEP)
    return f"{step.iteration}. {step.action or 'no action'} {'ok' if step.success else 'failed'}{asked}"


def _write_lines(run: Run) -> list[str]:
    """With their arguments, as approved: a count alone does not say what must not be written again."""
    steps = list(writing_steps(run).reverse().values_list("pk", "effect", "action", "action_input")[:MOST_WRITES])
    approvals = Review.objects.filter(step__in=[step[0] for step in steps], kind=Review.Kind.APPROVAL)
    approved = dict(approvals.values_list("step", "decided_arguments"))
    return [
        f"{effect}{BY}{action}{_quoted(approved.get(pk) or asked, LONGEST_WRITE)}"
        for pk, effect, action, asked in reversed(steps)
    ]


def _quoted(arguments: dict[str, Any], longest: int) -> str:
    text = f" {plain(arguments)}" if arguments else ""
    return text if len(text) <= longest else text[:longest] + "…"


def account_text(account: Account, tokens: int, tokenizer: Tokenizer) -> str:
    room = tokens - 50
    per_step = int(room * 0.25) // max(len(account.steps), 1)
    parts = {
        "Objective": shortened(account.objective, int(room * 0.15), tokenizer),
        "Ending": shortened(account.ending, int(room * 0.15), tokenizer),
        "Answer": shortened(account.answer, int(room * 0.25), tokenizer),
        "Steps": "\n".join(shortened(step, per_step, tokenizer) for step in account.steps),
    }
    lines = [f"{name}: {text}" for name, text in parts.items() if text]
    if account.writes:
        writes = _writes_text(account.writes, room - tokenizer.count("\n".join(lines)), tokenizer)
        lines.append(f"Writes already made ({len(account.writes)}): {writes}")
    return "This continues an earlier run. Do not repeat its writes.\n" + as_data("\n".join(lines))


def _writes_text(writes: list[str], tokens: int, tokenizer: Tokenizer) -> str:
    """All of them, or else their totals and as many of the newest as fit."""
    if within(whole := "\n".join(writes), tokens, tokenizer):
        return whole
    totals = Counter(write.partition(BY)[0] for write in writes)
    heading = ", ".join(f"{effect} x{times}" for effect, times in totals.most_common())
    return shortened("\n".join([heading, "Newest first:", *reversed(writes)]), tokens, tokenizer)

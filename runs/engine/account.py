"""The small account of a previous run that its continuation starts with."""

from django.db.models import QuerySet

from runs.context.results import as_data, plain, shortened
from runs.engine.plan import Account
from runs.models import Run, Step
from studio.core.budgeter.tokens import Tokenizer

LONGEST_PART = 4000


def account_of(run: Run) -> Account:
    steps = run.steps.filter(kind__in=[Step.Kind.TURN, Step.Kind.WORKFLOW]).only(
        "iteration", "action", "success", "run"
    )
    lines = [f"{step.iteration}. {step.action or 'no action'} {'ok' if step.success else 'failed'}" for step in steps]
    if len(lines) > 5:
        lines = [*lines[:2], f"({len(lines) - 5} more steps)", *lines[-3:]]
    confidence = "" if run.confidence is None else f" Confidence: {run.confidence}."
    return Account(
        objective=(run.plan["content"].get("objective") or run.title)[:LONGEST_PART],
        ending=f"It ended as {run.status}. {run.stop_reason[:300]}{confidence}",
        answer="" if run.answer is None else plain(run.answer)[:LONGEST_PART],
        steps=lines,
        # A chain of continuations must not forget what its first run wrote.
        writes=[*(run.plan["account"] or {}).get("writes", []), *writes_of(run)][-200:],
    )


def writing_steps(run: Run) -> QuerySet[Step]:
    return Step.objects.filter(run__in=run.subtree()).exclude(effect="").order_by("started", "id")


def writes_of(run: Run) -> list[str]:
    return list(writing_steps(run).values_list("effect", flat=True))


def account_text(account: Account, tokens: int, tokenizer: Tokenizer) -> str:
    parts = {
        "Objective": (account.objective, 0.15),
        "Ending": (account.ending, 0.15),
        "Answer": (account.answer, 0.25),
        "Steps": ("\n".join(account.steps), 0.2),
        f"Writes already made ({len(account.writes)})": ("\n".join(account.writes), 0.25),
    }
    room = tokens - 50
    lines = [
        f"{name}: {shortened(text, int(room * share), tokenizer)}" for name, (text, share) in parts.items() if text
    ]
    return "This continues an earlier run. Do not repeat its writes.\n" + as_data("\n".join(lines))

"""An agent over a match's exceptions: batches by cause, largest money first, under one budget."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NoReturn

from django.core.exceptions import ValidationError

from runs.actions.base import Outcome, count_of
from runs.context.gauge import Gauge
from runs.engine.briefing import briefed
from runs.engine.fanout import fan_out
from runs.engine.plan import Plan
from runs.engine.transcript import finished_fields
from runs.engine.work import Stop, Work
from runs.evidence.matches import result_of
from runs.evidence.showing import ROWS_SHOWN, exceptions_text
from runs.models import Match, Run, Status, Step
from studio.core.errors import sentence

# What an opinion takes in a reply, with room to spare.
OPINION_TOKENS = 80
# After these the next batch may well do better. Any other ending would only repeat.
PARTICULAR_TO_A_BATCH = (Status.COMPLETED, Status.STUCK, Status.MAX_ITERATIONS, Status.CONTEXT_OVERFLOW)


def judge(work: Work) -> NoReturn:
    step = work.unfinished or work.add_step(kind=Step.Kind.WORKFLOW, iteration=1, action="judge")

    def go_on(batch: Run) -> bool:
        if batch.status != Status.COMPLETED:
            work.state["stopped"] = batch.stop_reason
        return batch.status in PARTICULAR_TO_A_BATCH

    try:
        # One at a time, so that what the budget does not reach is always the least money.
        fan_out(work, step, 1, lambda cursor: _batches(work.plan, cursor.setdefault("judged", {})), go_on)
    except ValidationError as error:
        raise Stop(Status.FAILED, sentence(error)) from error
    stopped = work.state.get("stopped", "")
    fields = finished_fields(step, Outcome(stopped or "Every batch was judged.", success=not stopped), None)
    reason = f"Some exceptions go to people unjudged. {stopped}" if stopped else "Every batch was judged."
    raise Stop(Status.COMPLETED, reason, lambda: step.change(**fields), partial_output=bool(stopped))


def _batches(plan: Plan, judged: dict[str, int]) -> Iterator[tuple[str, Plan]]:
    assert plan.batch
    match = Match.objects.get(pk=plan.batch.match_id)
    result = result_of(match)
    bare = briefed(plan.but(kind="agent", evidence=[]))
    assert bare.frame
    tokenizer = bare.frame.tokenizer
    # Half of what is free, since the agent may also use tools.
    room = (int(bare.frame.trigger / Gauge().ratio(tokenizer.exact)) - sum(bare.frame.head.values())) // 2
    most = max(1, min(plan.batch.size, bare.reply_cap // OPINION_TOKENS))
    counts: Counter[str] = Counter()
    for each in match.summary["causes"]:
        counts[each["reason"]] += each["count"]

    def next_money(cause: str) -> Decimal:
        [exception] = result.exceptions(judged.get(cause, 0), 1, reason=cause, max_rows=0)
        return abs(Decimal(exception["money"] or 0))

    while left := [cause for cause, count in counts.items() if judged.get(cause, 0) < count]:
        cause = max(left, key=next_money) if len(left) > 1 else left[0]
        exceptions = result.exceptions(judged.get(cause, 0), most, reason=cause, max_rows=ROWS_SHOWN)
        while len(exceptions) > 1 and (size := tokenizer.count(exceptions_text(exceptions))) > room:
            exceptions = exceptions[: max(1, len(exceptions) * max(room, 0) // size)]
        judged[cause] = judged.get(cause, 0) + len(exceptions)
        batch = plan.batch.model_copy(update={"ids": [each["id"] for each in exceptions]})
        yield f"{count_of(len(exceptions), 'exception')}: {cause}", briefed(plan.but(kind="agent", batch=batch))

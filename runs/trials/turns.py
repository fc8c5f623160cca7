"""Stepping through: a person stands where the model would. All else about the run is as it would be."""

import math
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from runs.context.echo import reply_tokens
from runs.context.gauge import Gauge
from runs.engine.tree import mark_paused
from runs.engine.work import Stop, Wait, Work
from runs.llm.types import Reply, ToolCall
from runs.models import Status, Step, Turn
from runs.spend.reserve import OverCap, Reservation, reserve
from runs.spend.settle import settle
from studio.core.budgeter.prices import Usage


def call_person(
    work: Work, most_input: int, reply_cap: int, as_step: Callable[[Reply, int], dict[str, Any]], **record: Any
) -> Step:
    """Waits for the person's reply, then counts it against the run's caps and against no month."""
    run, connection = work.run, work.plan.connection
    call = record | {"step_number": work.next_number, "model": f"{connection.model} (by hand)"[:200]}

    def reserved() -> Reservation:
        try:
            return reserve(run, connection.prices, most_input, reply_cap, free=True, **call)
        except OverCap as error:
            raise Stop(Status.BUDGET_EXCEEDED, str(error)) from error

    def ask() -> None:
        # Waiting holds nothing: the reservation only says whether the call fits, and how long a reply does.
        fitting = reserved().call
        fitting.delete()
        run.turns.create(step_number=work.next_number, reply_cap=fitting.reply_cap, **record)
        mark_paused(run)

    turn = run.turns.filter(step_number=work.next_number).first()
    if turn is None:
        work.commit(ask)
    if turn is None or turn.reply is None:
        raise Wait
    reply = _reply(work, turn)
    fields = as_step(reply, turn.reply_cap)
    return work.add_step(lambda: settle(reserved(), reply.usage, 0), started=timezone.now(), **fields)


def _reply(work: Work, turn: Turn) -> Reply:
    assert work.plan.frame
    tokenizer, message = work.plan.frame.tokenizer, turn.reply
    read = math.ceil(sum(turn.segments.values()) * Gauge().ratio(tokenizer.exact))
    written = reply_tokens(message, tokenizer)[0]
    calls = [ToolCall(each["id"], **each["function"]) for each in message.get("tool_calls", [])]
    usage = Usage(read, min(written, turn.reply_cap))
    return Reply(message, message["content"], calls, written > turn.reply_cap, usage)

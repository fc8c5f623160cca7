"""One model call: reserve, send, settle. Retries are ours, so that each is bounded, budgeted and in the trace."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn

from django.db import transaction
from django.utils import timezone

from runs.connections import endpoint_of
from runs.engine.seats import back_off, leaving_seat, take_seat
from runs.engine.work import Stop, Wait, Work
from runs.llm import client
from runs.llm.types import Endpoint, ProviderError, Reply, Request
from runs.models import Phase, Run, Status, Step
from runs.spend.reserve import HeldByOthers, OverCap, Reservation, reserve
from runs.spend.settle import charge_reserved, correct_estimate, open_calls, settle, settle_refused, wake_oldest_waiter
from runs.trials.turns import call_person
from studio.core.budgeter.registry import provider_of
from studio.core.jobs.lease import LeaseLost, release_connection
from studio.core.orgs.models import Connection
from studio.core.statements import first

MOST_ATTEMPTS = 5
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_CALL_SECONDS = 600
BUDGET_POLL = timedelta(seconds=2)


@dataclass(frozen=True)
class Answered:
    reply: Reply
    reply_cap: int


def call_model(
    work: Work, request: Request, most_input: int, as_step: Callable[[Answered], dict[str, Any]], **record: Any
) -> Step:
    """Saves the reply as the step that `as_step` describes, in one commit with its cost.

    A failure that is worth retrying makes the run wait. Any other is raised as it is, after it has been recorded.
    """
    if work.plan.mode.by_hand:
        return call_person(work, most_input, request.max_tokens, lambda *given: as_step(Answered(*given)), **record)
    connection = _live_connection(work)
    endpoint = _endpoint(work, connection)
    take_seat(work, connection)
    reservation = _reserve(work, most_input, request.max_tokens, record)
    request = replace(request, max_tokens=reservation.call.reply_cap)
    release_connection()
    started = time.monotonic()
    try:
        reply = client.complete(endpoint, request)
    except ProviderError as error:
        _record_failure(work, reservation, error, _since(started))
    duration_ms = _since(started)
    work.state.pop("attempts", None)
    fields = as_step(Answered(reply, request.max_tokens))
    leave_seat = leaving_seat(work)

    def close() -> None:
        leave_seat()
        settle(reservation, reply.usage, duration_ms)

    try:
        return work.add_step(close, started=reservation.call.started, **fields)
    except LeaseLost:
        _correct_after_cancel(work.run, reservation, reply)
        raise


def seconds_for_call(work: Work) -> float:
    """A call that hangs must leave time to try again, unless there is little to begin with."""
    allowed = work.plan.agent.timeout_ms / 1000
    return max(min(allowed - work.active_ms / 1000, max(allowed / 2, 120), LONGEST_CALL_SECONDS), 0.05)


def out_of_time(work: Work) -> Stop:
    seconds = work.plan.agent.timeout_ms / 1000
    return Stop(Status.TIMEOUT, f"Stopped at its limit of {seconds:g} seconds of working time (timeout_ms).")


def settle_lost_call(work: Work) -> None:
    """After a crash nobody knows whether the provider billed the call, so it is charged as if it had."""
    for call in open_calls([work.run.pk], work.run.org_id):
        lost = "The worker stopped during a model call. The call is charged its reservation, as an estimate."
        work.add_step(partial(charge_reserved, call), progress=False, **_failure(work, lost))


def _live_connection(work: Work) -> Connection:
    frozen = work.plan.connection
    live = first(Connection, "id = %s", [frozen.id])
    # A key belongs to a provider and an address, so they are read together.
    if live is None or provider_of(live.model) != provider_of(frozen.model):
        raise Stop(Status.FAILED, f"The connection “{frozen.name}” was removed, or now leads to another provider.")
    return live


def _endpoint(work: Work, live: Connection) -> Endpoint:
    frozen = work.plan.connection
    return replace(
        endpoint_of(live), model=frozen.model, context_window=frozen.limits.model_limit, options=frozen.options
    )


def _reserve(work: Work, most_input: int, reply_cap: int, record: dict[str, Any]) -> Reservation:
    run, connection = work.run, work.plan.connection
    waited = run.waits_for_budget

    def write() -> Reservation:
        if waited:
            wake_oldest_waiter(run.org_id)
        return reserve(
            run,
            connection.prices,
            most_input,
            reply_cap,
            step_number=work.next_number,
            model=connection.model,
            **record,
        )

    try:
        return work.commit(write, progress=False, **({"waits_for_budget": False} if waited else {}))
    except OverCap as error:
        raise Stop(Status.BUDGET_EXCEEDED, str(error)) from error
    except HeldByOthers as error:
        work.commit(object, waits_for_budget=True)
        raise Wait(timezone.now() + BUDGET_POLL) from error


def _record_failure(work: Work, reservation: Reservation, error: ProviderError, duration_ms: int) -> NoReturn:
    leave_seat = leaving_seat(work)

    def close() -> None:
        leave_seat()
        if error.maybe_billed:
            settle(reservation, None, duration_ms)
        else:
            settle_refused(reservation.call, duration_ms)

    attempts = work.state["attempts"] = work.state.get("attempts", 0) + 1
    pause = max(error.retry_after or 0, FIRST_BACKOFF_SECONDS * 2 ** (attempts - 1))
    if error.too_many:
        back_off(work.plan.connection.id, pause)
    again = error.kind == "retry" and attempts < MOST_ATTEMPTS
    in_time = work.active_ms + pause * 1000 < work.plan.agent.timeout_ms
    if again and in_time:
        work.run.active_ms += int(pause * 1000)
    outlook = f" Trying again in {pause:g} s." if again and in_time else ""
    work.add_step(close, started=reservation.call.started, **_failure(work, f"{error}{outlook}"))
    if not again:
        raise error
    raise Wait(timezone.now() + timedelta(seconds=pause)) if in_time else out_of_time(work)


def _failure(work: Work, observation: str) -> dict[str, Any]:
    return {
        "kind": Step.Kind.RETRY,
        "iteration": work.run.iterations + 1,
        "phase": Phase.DONE,
        "action": "__model_call__",
        "success": False,
        "observation": observation,
        "finished": timezone.now(),
    }


def _correct_after_cancel(run: Run, reservation: Reservation, reply: Reply) -> None:
    with transaction.atomic():
        run.lock_tree()
        if reply.usage and run.row().filter(status=Status.CANCELLED).exists():
            correct_estimate(reservation, reply.usage)


def _since(started: float) -> int:
    return int((time.monotonic() - started) * 1000)

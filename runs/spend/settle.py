"""Turning a reservation into spend, in the month that it came from. Each function needs the tree locked."""

import functools
from typing import Any

from django.db import transaction

from runs.models import Call, Month, Run
from runs.models.spend import CallState
from runs.notifications.events import warn_of_caps
from runs.spend.reserve import Reservation
from studio.core.budgeter.prices import Usage
from studio.core.jobs.dispatch import wake
from studio.core.statements import select, update


def settle(reservation: Reservation, usage: Usage | None, duration_ms: int) -> None:
    """Without usage, the call is charged its reservation."""
    call = reservation.call
    if usage is None:
        return charge_reserved(call, duration_ms=duration_ms)
    costs = {run_id: prices.cost(usage) for run_id, prices in reservation.run_prices.items()}
    charged = reservation.prices.cost(usage)
    _close(call, Call.State.SETTLED, duration_ms=duration_ms, **_reported(usage, charged))
    return _book(call, 1, usage.input_tokens, usage.output_tokens, charged, costs, released=call.charged_nano)


def settle_refused(call: Call, duration_ms: int) -> None:
    """It costs nothing, but still counts as a call."""
    _close(call, Call.State.REFUSED, duration_ms=duration_ms, **_reported(Usage(0, 0), 0))
    _book(call, 1, 0, 0, 0, dict.fromkeys(call.hold["runs"], 0), released=call.charged_nano)


def charge_reserved(call: Call, **fields: Any) -> None:
    """For a call that may have been billed, by an amount that nobody told us."""
    figures = call.input_tokens, call.output_tokens, call.charged_nano
    _close(call, Call.State.ESTIMATED, **fields)
    _book(call, 1, *figures, call.hold["runs"], released=call.charged_nano)


def correct_estimate(reservation: Reservation, usage: Usage) -> None:
    """A cancel charges the call in flight its reservation. If the reply still comes, its usage is the truth."""
    call, charged = reservation.call, reservation.prices.cost(usage)
    estimated = Call.objects.filter(pk=call.pk, state=Call.State.ESTIMATED)
    if estimated.update(state=Call.State.SETTLED, **_reported(usage, charged)):
        costs = {run: prices.cost(usage) - call.hold["runs"][run] for run, prices in reservation.run_prices.items()}
        sent, received = usage.input_tokens - call.input_tokens, usage.output_tokens - call.output_tokens
        _book(call, 0, sent, received, charged - call.charged_nano, costs, released=0)


def open_calls(run_ids: list[str], org_id: int) -> list[Call]:
    reserved = "SELECT id FROM runs_call WHERE org_id = %s AND state = 'reserved' AND run_id IN ({}) ORDER BY id"
    return [Call.objects.get(pk=pk) for (pk,) in select(reserved, [org_id, run_ids])]


def wake_oldest_waiter(org_id: int) -> None:
    oldest = "SELECT id FROM runs_run WHERE org_id = %s AND waits_for_budget ORDER BY created LIMIT 1"
    for (run_id,) in select(oldest, [org_id]):
        # After the commit, because that run's tree is not ours to lock. A waiter also looks again by itself.
        transaction.on_commit(functools.partial(wake, Run, run_id))


def _reported(usage: Usage, charged: int) -> dict[str, int]:
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cached_tokens": usage.cache_read_tokens,
        "charged_nano": charged,
    }


def _close(call: Call, state: CallState, **fields: Any) -> None:
    update(Call, {"pk": call.pk}, {"state": state, "hold": None, **fields})
    if call.charged_nano or len(call.hold["runs"]) > 1:
        wake_oldest_waiter(call.org_id)


def _book(call: Call, calls: int, sent: int, received: int, charged: int, costs: dict[str, int], released: int) -> None:
    figures = {"llm_calls": calls, "input_tokens": sent, "output_tokens": received, "charged_nano": charged}
    for run_id, cost in costs.items():
        update(Run, {"pk": run_id}, {}, cost_nano=cost, **figures)
    # One at a time, to keep the order in which reservations lock them.
    for month_id in call.hold["months"] if charged or released else []:
        update(Month, {"pk": month_id}, spent_nano=charged, reserved_nano=-released)
    if charged and call.hold.get("near_a_cap"):
        warn_of_caps(call.org_id)

"""Taking the worst case of a call from every cap above it, in one transaction, before the call is sent."""

import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from runs.models import Call, Month, Run
from runs.models.spend import NEAR_PERCENT
from runs.spend.caps import Caps
from runs.spend.months import lock_months
from studio.core.budgeter.prices import Prices
from studio.core.money import to_dollars, to_nano
from studio.core.statements import fetch, insert, select, update

LOWEST_REPLY_CAP = 512
REHEARSAL_BUDGET = "the rest of the rehearsal's budget"
FREE = Prices.flat(Decimal(0), Decimal(0))


class OverCap(Exception):
    """Even with no other call in flight, this one could cross a cap."""


class HeldByOthers(Exception):
    """The call fits only once other runs' reservations have settled."""


@dataclass(frozen=True)
class Reservation:
    call: Call
    prices: Prices
    run_prices: dict[str, Prices]


@dataclass(frozen=True)
class _Room:
    name: str
    cap: int
    used: int
    held: int
    need: Callable[[int], int]  # For a given reply cap.
    is_money: bool = False

    def sentence(self, reply_cap: int) -> str:
        cap, used, need = (
            f"${to_dollars(figure):,f}" if self.is_money else f"{figure:,}"
            for figure in (self.cap, self.used, self.need(reply_cap))
        )
        return f"Stopped before a call that could cross {self.name} of {cap}: {used} is used, and it could take {need}."


def reserve(
    run: Run, real: Prices | None, most_input: int, reply_cap: int, free: bool = False, **record: Any
) -> Reservation:
    """Call it inside the run's commit, which holds the tree. A free call counts only against the runs' own caps."""
    rows = select(f"SELECT {', '.join(_FIGURES)} FROM runs_run WHERE id IN ({{}})", [run.lineage])
    lineage = [dict(zip(_FIGURES, row, strict=True)) for row in rows]
    caps = {row["id"]: _parsed(row["caps"]) for row in lineage}
    # A price in content stands in for the real one only where there is none.
    known = real or next(filter(None, (caps[each].own_prices(None) for each in reversed(run.lineage))), None)
    prices = known or FREE
    run_prices = {run_id: own.own_prices(prices) or prices for run_id, own in caps.items()}
    prices = FREE if free else prices
    in_flight = fetch(Call, _RESERVED_IN_TREE, [run.org_id, run.root_id]) if run.parent_id else []
    rooms = [
        room
        for row in lineage
        for room in _run_rooms(run, row, caps[row["id"]], in_flight, most_input, prices, run_prices[row["id"]])
    ]
    months = [] if free else lock_months(run.org_id, {row["case_id"] for row in lineage} - {None})
    for _, spent, reserved, cap, case in months:
        if cap is not None:
            name = f"the monthly cap for “{case}”" if case else "the organization's monthly cap"
            rooms.append(_Room(name, cap, spent, reserved, lambda reply: prices.worst_case(most_input, reply), True))
    if known is None and not free and any(room.is_money for room in rooms):
        raise OverCap("Stopped before a call whose cost is unknown: a cap is set, and the model has no price.")

    reply_cap = _affordable_reply(rooms, reply_cap)
    if any(room.used + room.held + room.need(reply_cap) > room.cap for room in rooms):
        raise HeldByOthers
    worst = prices.worst_case(most_input, reply_cap)
    hold: dict[str, Any] = {
        "months": [month[0] for month in months],
        "near_a_cap": any(
            cap and (spent + held + worst) * 100 >= cap * NEAR_PERCENT for _, spent, held, cap, _ in months
        ),
        "runs": {run_id: own.worst_case(most_input, reply_cap) for run_id, own in run_prices.items()},
    }
    for month_id in hold["months"] if worst else []:
        update(Month, {"pk": month_id}, reserved_nano=worst)
    call = Call(
        run=run,
        org_id=run.org_id,
        reply_cap=reply_cap,
        input_tokens=most_input,
        output_tokens=reply_cap,
        charged_nano=worst,
        hold=hold,
        **record,
    )
    # A free call is closed in this same commit, by its key.
    return Reservation(insert(call, later=not free), prices, run_prices)


_FIGURES = ("id", "case_id", "caps", "llm_calls", "input_tokens", "output_tokens", "cost_nano", "charged_nano")
_RESERVED_IN_TREE = """org_id = %s AND state = 'reserved'
    AND (SELECT root_id FROM runs_run WHERE runs_run.id = runs_call.run_id) = %s"""
_parsed = lru_cache(maxsize=256)(Caps.model_validate_json)


def _run_rooms(
    run: Run, row: dict[str, Any], caps: Caps, in_flight: list[Call], most_input: int, real: Prices, own: Prices
) -> Iterator[_Room]:
    whose = "this run's" if row["id"] == run.id else "the parent run's"
    calls = [call for call in in_flight if row["id"] in call.hold["runs"]]
    budget = caps.budget
    if budget.max_llm_calls is not None:
        yield _Room(f"{whose} max_llm_calls", budget.max_llm_calls, row["llm_calls"], len(calls), lambda _: 1)
    if budget.max_input_tokens is not None:
        held = sum(call.input_tokens for call in calls)
        yield _Room(
            f"{whose} max_input_tokens", budget.max_input_tokens, row["input_tokens"], held, lambda _: most_input
        )
    if budget.max_output_tokens is not None:
        held = sum(call.output_tokens for call in calls)
        yield _Room(f"{whose} max_output_tokens", budget.max_output_tokens, row["output_tokens"], held, int)
    if budget.max_cost_usd is not None:
        held = sum(call.hold["runs"][row["id"]] for call in calls)
        cap = to_nano(budget.max_cost_usd)
        yield _Room(
            f"{whose} max_cost_usd", cap, row["cost_nano"], held, lambda reply: own.worst_case(most_input, reply), True
        )
    real_caps = {
        "the organization's ceiling on max_cost_usd": caps.ceiling.max_cost_usd,
        REHEARSAL_BUDGET: caps.allowance,
    }
    for name, dollars in real_caps.items():
        if dollars is not None:
            cap, held = to_nano(dollars), sum(call.charged_nano for call in calls)
            yield _Room(name, cap, row["charged_nano"], held, lambda reply: real.worst_case(most_input, reply), True)


def _affordable_reply(rooms: list[_Room], wanted: int) -> int:
    def crossed(reply_cap: int) -> _Room | None:
        return next((room for room in rooms if room.used + room.need(reply_cap) > room.cap), None)

    if not crossed(wanted):
        return wanted
    lowest = min(wanted, LOWEST_REPLY_CAP)
    if room := crossed(lowest):
        raise OverCap(room.sentence(lowest))
    return lowest - 1 + bisect.bisect_left(range(lowest, wanted + 1), True, key=lambda cap: bool(crossed(cap)))

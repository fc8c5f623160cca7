"""An agent's run in which every reply and every result is as large as it may be."""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate

from pydantic import BaseModel

from runs.actions.base import count_of
from runs.context.gauge import EXACT_MARGIN, Gauge
from runs.engine.briefing import TURN_OVERHEAD
from runs.engine.plan import Plan
from runs.spend.caps import Caps
from studio.core.budgeter.prices import Prices
from studio.core.money import to_nano
from studio.core.pages.formats import usd


class Limit(BaseModel):
    name: str
    words: str
    steps: int  # How many steps finish before it stops the run.


class WorstCase:
    def __init__(self, plan: Plan, outer: Caps | None, months: dict[str, int], repeats: bool = False) -> None:
        """`outer` are the workflow's caps, and `months` what is left under each monthly cap."""
        assert plan.frame
        self.plan, self.frame, self.months = plan, plan.frame, months
        self.own = Caps.resolve(plan.agent.llm_budget, plan.default_budget, plan.ceiling)
        self.caps = {"its": self.own} | ({"the workflow's": outer} if outer else {})
        self.prices = plan.connection.prices or self.own.own_prices(None) or (outer.own_prices(None) if outer else None)
        # A case used as a tool, and each batch of exceptions, make calls of their own under the same caps.
        self.open_ended = repeats or any(spec.kind == "case" for spec in plan.actions.values())
        self.ratio = Gauge().ratio(self.frame.tokenizer.exact)
        self.head = sum(self.frame.head.values())
        self.turn = self.frame.result_bound + self.frame.echo_bound + TURN_OVERHEAD

    def _step_reaching(self, tokens: int) -> int:
        return max(math.ceil((tokens / self.ratio - self.head) / self.turn), 0) + 1

    @cached_property
    def compacts_at(self) -> int | None:
        step = self._step_reaching(self.frame.trigger)
        if self.frame.strategy == "sliding_window":
            step = min(step, self.frame.window_steps + 2)
        return max(step, 2) if self.frame.strategy != "full" and step <= self.plan.agent.max_iterations else None

    @cached_property
    def overflows_at(self) -> int | None:
        step = self._step_reaching(self.frame.limit + 1)
        certain = self.frame.strategy == "full" or step == 1
        return step if certain and step <= self.plan.agent.max_iterations else None

    @cached_property
    def prompts(self) -> list[int]:
        """The most tokens that each step can send. Compaction only ever makes a prompt smaller than this."""
        frame = self.frame
        largest = frame.limit if frame.strategy == "full" else max(frame.trigger, (self.head + self.turn) * self.ratio)
        turns = frame.window_steps + 1 if frame.strategy == "sliding_window" else math.inf
        sizes = (self.head + min(step, turns) * self.turn for step in range(self.plan.agent.max_iterations))
        margin = EXACT_MARGIN if frame.tokenizer.exact else 1
        return [math.ceil(min(size * self.ratio, largest) * margin) + self.plan.framing for size in sizes]

    def _costs(self, prices: Prices) -> list[int]:
        cost = cache(lambda tokens: prices.worst_case(tokens, self.plan.reply_cap))
        return [cost(tokens) for tokens in self.prompts]

    @cached_property
    def first_limit(self) -> Limit:
        return min(self._limits(), key=lambda limit: limit.steps)

    def _limits(self) -> Iterator[Limit]:
        most = self.plan.agent.max_iterations
        yield Limit(name="max_iterations", words=f"its limit of {count_of(most, 'step')}", steps=most)
        if self.overflows_at:
            yield Limit(name="context_window", words="the model's window", steps=self.overflows_at - 1)
        for whose, caps in self.caps.items():
            budget, prices = caps.budget, caps.own_prices(self.prices)
            counted = {
                "max_llm_calls": ("model calls", [1] * most),
                "max_input_tokens": ("tokens sent", self.prompts),
                "max_output_tokens": ("tokens received", [self.plan.reply_cap] * most),
            }
            for name, (noun, amounts) in counted.items():
                if (cap := getattr(budget, name)) is not None:
                    yield Limit(name=name, words=f"{whose} cap of {cap:,} {noun}", steps=_within(amounts, cap))
            if budget.max_cost_usd is not None and prices:
                steps = _within(self._costs(prices), to_nano(budget.max_cost_usd))
                yield Limit(name="max_cost_usd", words=f"{whose} cap of {usd(budget.max_cost_usd)}", steps=steps)
        for words, left in self.months.items() if self.prices else ():
            assert self.prices
            yield Limit(name="monthly_cost_usd", words=words, steps=_within(self._costs(self.prices), left))

    @cached_property
    def cost(self) -> float:
        """Nano-dollars at the real prices; infinite where nothing bounds it or no price is known."""
        if self.prices is None:
            return math.inf
        bounds: list[float] = [*self.months.values(), self._uncapped(self.prices)]
        for caps in self.caps.values():
            # At prices of its own, a run's cap says nothing about the real bill. The ceiling still does.
            cap = (caps.budget if caps.own_prices(self.prices) == self.prices else caps.ceiling).max_cost_usd
            bounds += [] if cap is None else [to_nano(cap)]
        return min(bounds)

    def _uncapped(self, prices: Prices) -> float:
        if self.open_ended:
            has_cases = any(spec.kind == "case" for spec in self.plan.actions.values())
            return math.inf if has_cases or prices.worst_case(1, 1) else 0
        costs, prompts = self._costs(prices), self.prompts
        if self.frame.strategy == "summarize" and self.compacts_at:
            # A summary is a call too, and one compaction makes room for at least half as many steps as the first.
            summaries = math.ceil((len(costs) - self.compacts_at + 1) / max((self.compacts_at - 1) // 2, 1))
            costs, prompts = costs + costs[-1:] * summaries, prompts + prompts[-1:] * summaries
        calls = self._lowest("max_llm_calls", len(costs))
        sent = self._lowest("max_input_tokens", sum(prompts[:calls]))
        received = self._lowest("max_output_tokens", calls * self.plan.reply_cap)
        return min(sum(costs[:calls]), prices.worst_case(sent, received) + calls * prices.worst_case(0, 0))

    def _lowest(self, name: str, otherwise: int) -> int:
        stated = [getattr(caps.budget, name) for caps in self.caps.values()]
        return min([otherwise, *(int(cap) for cap in stated if cap is not None)])


def _within(amounts: list[int], cap: int) -> int:
    return sum(total <= cap for total in accumulate(amounts))

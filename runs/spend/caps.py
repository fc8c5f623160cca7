"""The caps of a run, fixed at launch."""

from decimal import Decimal

from django.core.exceptions import ValidationError

from studio.core.budgeter.base import Frozen
from studio.core.budgeter.prices import Prices
from studio.core.content.limits import Budget

CAP_FIELDS = ("max_cost_usd", "max_llm_calls", "max_input_tokens", "max_output_tokens")


class Caps(Frozen):
    """`budget` counts cost at its own prices, where it has any. `ceiling` always counts the real ones."""

    budget: Budget
    ceiling: Budget
    allowance: Decimal | None = None  # What is left of a rehearsal's budget, at the real prices.

    @classmethod
    def resolve(cls, asked: Budget, default: Budget, ceiling: Budget) -> "Caps":
        budget = asked.over(default)
        lowered = {
            name: min(cap for cap in (getattr(budget, name), getattr(ceiling, name)) if cap is not None)
            for name in CAP_FIELDS
            if getattr(ceiling, name) is not None
        }
        return cls(budget=budget.model_copy(update=lowered), ceiling=ceiling)

    def own_prices(self, real: Prices | None) -> Prices | None:
        sent, received = self.budget.input_cost_per_million, self.budget.output_cost_per_million
        if sent is not None and received is not None:
            return Prices.flat(sent, received)
        if real is None or (sent is None and received is None):
            return real
        rates = real.tiers[-1]
        return Prices.flat(rates.input if sent is None else sent, rates.output if received is None else received)


def check_ceiling(asked: Budget, ceiling: Budget, field: str) -> None:
    for name in CAP_FIELDS:
        cap, most = getattr(asked, name), getattr(ceiling, name)
        if cap is not None and most is not None and cap > most:
            raise ValidationError({f"{field}.{name}": f"The organization allows at most {most:,}."})

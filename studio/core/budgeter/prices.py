"""What a call costs, and the most that it could cost, in nano-dollars."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Self

from studio.core.budgeter.base import Frozen
from studio.core.budgeter.registry import Entry, chat_models, spellings
from studio.core.money import NANO

MILLION = 1_000_000
LONG_PROMPT_RATE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class Usage(Frozen):
    """The tokens of one call. `input_tokens` includes those read from and written to the provider's cache."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __init__(
        self, input_tokens: int, output_tokens: int, cache_read_tokens: int = 0, cache_write_tokens: int = 0
    ) -> None:
        counts: dict[str, Any] = {
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "cache_read_tokens": cache_read_tokens,
            "cache_write_tokens": cache_write_tokens,
        }
        super().__init__(**counts)


class Rates(Frozen):
    """Dollars a million tokens, for the whole of any call whose input is longer than `above`."""

    above: int = 0
    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal


class Prices(Frozen):
    tiers: tuple[Rates, ...]  # By rising `above`; the first also covers an empty input.
    per_call: Decimal = Decimal(0)

    @classmethod
    def flat(cls, input_per_million: Decimal, output_per_million: Decimal) -> Self:
        rate = input_per_million
        return cls(tiers=(Rates(input=rate, output=output_per_million, cache_read=rate, cache_write=rate),))

    def cost(self, usage: Usage) -> int:
        rates = self._reached(usage.input_tokens)[-1]
        read = min(usage.cache_read_tokens, usage.input_tokens)
        written = min(usage.cache_write_tokens, usage.input_tokens - read)
        fresh = usage.input_tokens - read - written
        cached = read * rates.cache_read + written * rates.cache_write
        return self._nanos(fresh * rates.input + cached + usage.output_tokens * rates.output)

    def worst_case(self, input_tokens: int, output_tokens: int) -> int:
        """No call within these counts costs more, whichever tier it falls in and whatever the cache does."""
        tiers = self._reached(input_tokens)
        dearest_input = max(max(rates.input, rates.cache_read, rates.cache_write) for rates in tiers)
        return self._nanos(input_tokens * dearest_input + output_tokens * max(rates.output for rates in tiers))

    def _reached(self, input_tokens: int) -> list[Rates]:
        return [self.tiers[0], *(rates for rates in self.tiers[1:] if input_tokens > rates.above)]

    def _nanos(self, micro_dollars: Decimal) -> int:
        return math.ceil(micro_dollars * (NANO // MILLION) + self.per_call * NANO)


def model_prices(
    model: str, input_per_million: Decimal | None = None, output_per_million: Decimal | None = None
) -> Prices | None:
    """A connection's own prices, else the registry's, else None."""
    listed = _listed_prices(model)
    own = {} if output_per_million is None else {"output": output_per_million}
    if input_per_million is not None:
        own |= dict.fromkeys(("input", "cache_read", "cache_write"), input_per_million)
        # We ask for the cache to be written, so its surcharge is due on top of whatever input costs.
        if listed and (base := listed.tiers[0]).cache_write > base.input > 0:
            own["cache_write"] = input_per_million * base.cache_write / base.input
        if output_per_million is not None:
            return Prices(tiers=(Rates.model_validate(own),))
    if listed is None:
        return None
    return Prices(tiers=tuple(rates.model_copy(update=own) for rates in listed.tiers), per_call=listed.per_call)


def _listed_prices(model: str) -> Prices | None:
    for prefixes_dropped, name in enumerate(spellings(model)):
        entry = _in_force(chat_models().get(name, {}))
        if tiers := _tiers(entry):
            prices = Prices(tiers=tiers, per_call=_decimal(entry.get("input_cost_per_request", 0)))
            # That one provider gives a model away says nothing about another.
            if not prefixes_dropped or prices.worst_case(1, 1):
                return prices
    return None


def _in_force(entry: Entry) -> Entry:
    """The entry with the announced price changes whose day has come."""
    for change in sorted(entry.get("scheduled_pricing", ()), key=lambda change: change["effective_at"]):
        if datetime.fromisoformat(change["effective_at"]) <= datetime.now(UTC):
            entry = {**entry, **change}
    return entry


def _tiers(entry: Entry) -> tuple[Rates, ...]:
    """The registry writes tiers either as a list of ranges or as suffixes on the names of the rates."""
    tables = {int(tier["range"][0]): tier for tier in entry.get("tiered_pricing", ())}
    if not tables:
        tables = {0: entry}
        for match in filter(None, map(LONG_PROMPT_RATE.fullmatch, entry)):
            dearer = {name.removesuffix(match[1]): rate for name, rate in entry.items() if name.endswith(match[1])}
            tables[int(match[2]) * 1000] = {**entry, **dearer}
    if not all({"input_cost_per_token", "output_cost_per_token"} <= table.keys() for table in tables.values()):
        return ()
    return tuple(_rates(above, tables[above]) for above in sorted(tables))


def _rates(above: int, table: Entry) -> Rates:
    def rate(name: str, otherwise: str) -> Decimal:
        return _decimal((table.get(name) or table[otherwise]) * MILLION)

    return Rates(
        above=above,
        input=_decimal(table["input_cost_per_token"] * MILLION),
        # Providers do not all say how much of a reply was thinking, so the dearer rate covers the whole of it.
        output=max(
            _decimal(table["output_cost_per_token"] * MILLION),
            rate("output_cost_per_reasoning_token", "output_cost_per_token"),
        ),
        cache_read=rate("cache_read_input_token_cost", "input_cost_per_token"),
        cache_write=rate("cache_creation_input_token_cost", "input_cost_per_token"),
    )


def _decimal(number: float) -> Decimal:
    """Twelve digits keep every published price and drop the noise of binary floats."""
    return Decimal(f"{number:.12g}")

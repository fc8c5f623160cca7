"""What an empty field stands for, by its dotted path."""

from contextlib import suppress
from typing import Any

from runs.connections import limits_of, prices_of
from runs.engine.briefing import reply_cap
from runs.spend.caps import Caps
from studio.core.budgeter.allocation import allocate
from studio.core.content.limits import Budget
from studio.core.pages.formats import number
from studio.editor.pickers import Pickers


def inherited(pickers: Pickers, connection_name: str) -> dict[str, str]:
    org = pickers.org
    connection = next((each for each in pickers.connections if connection_name in (each.name, "")), None)
    prices = prices_of(connection) if connection else None
    figures: dict[str, Any] = {}
    for name, figure in Caps.resolve(Budget(), org.default_budget(), org.ceiling()).budget:
        if figure is None and name.endswith("_per_million"):
            figure = getattr(prices.tiers[0], name.partition("_")[0]).normalize() if prices else "Unknown"
        figures[f"llm_budget.{name}"] = "No limit" if figure is None else figure
    if connection:
        context = org.context_settings()
        # Defaults that do not fit this model's window are reported by the forecast.
        with suppress(ValueError):
            shares = allocate(
                limits_of(connection),
                output_reserve=context.output_reserve,
                threshold=context.threshold,
                segments=context.segment_sizes(),
            )
            figures |= {f"context.segments.{name}": tokens for name, tokens in shares.allocation}
            figures |= {f"context.{name}": getattr(shares, name) for name in ("output_reserve", "threshold")}
            figures["max_context_tokens"] = shares.limit
            figures["max_reply_tokens"] = reply_cap(None, limits_of(connection), shares)
    return {path: number(figure) for path, figure in figures.items()}

"""Caps and context settings, which content and organizations both state."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field

from studio.core.content.base import Strict

Dollars = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=9)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Tokens = Annotated[int, Field(ge=0, le=10**8)]


class Layered(Strict):
    """Settings in which an unset field is inherited."""

    def over(self, inherited: Self) -> Self:
        merged = {}
        for name, mine in self:
            theirs = getattr(inherited, name)
            merged[name] = mine.over(theirs) if isinstance(mine, Layered) else theirs if mine is None else mine
        return self.model_copy(update=merged)


class Budget(Layered):
    max_cost_usd: Dollars | None = Field(None, title="Most this run may cost", description="In US dollars.")
    max_llm_calls: Count | None = Field(None, title="Most model calls")
    max_input_tokens: Count | None = Field(None, title="Most tokens sent", description="Over all calls.")
    max_output_tokens: Count | None = Field(None, title="Most tokens received", description="Over all calls.")
    input_cost_per_million: Dollars | None = Field(
        None, title="Price of a million tokens sent", description="Counts toward this run's own cap only."
    )
    output_cost_per_million: Dollars | None = Field(
        None, title="Price of a million tokens received", description="Counts toward this run's own cap only."
    )


class ReviewDue(Strict):
    """Approving is not among the choices: silence never makes a change."""

    hours: float | None = Field(
        None, gt=0, le=8760, title="Hours until a review is due", description="Empty means that it is never due."
    )
    when_overdue: Literal["flag", "reject", "cancel"] = Field(
        "flag", title="When it is overdue", description="Flag it and keep waiting, reject it, or cancel the run."
    )


class SegmentSizes(Layered):
    system_prompt: Tokens | None = Field(None, title="System prompt")
    rules: Tokens | None = Field(None, title="Rules")
    skills: Tokens | None = Field(None, title="Skills")
    memory: Tokens | None = Field(None, title="Account of the previous run")
    tools_schema: Tokens | None = Field(None, title="Tool descriptions")
    tool_outputs: Tokens | None = Field(None, title="Tool results")
    buffer: Tokens | None = Field(None, title="Safety margin")


class ContextSettings(Layered):
    output_reserve: int | None = Field(
        None, ge=1, le=10**8, title="Room kept for the reply", description="In tokens; at most half the window."
    )
    threshold: float | None = Field(
        None, gt=0, le=1, title="Compact when this full", description="A share of the usable window, such as 0.8."
    )
    segments: SegmentSizes = Field(default_factory=SegmentSizes, title="Tokens for each part of the prompt")

    def segment_sizes(self) -> dict[str, int]:
        return self.segments.model_dump(exclude_none=True)

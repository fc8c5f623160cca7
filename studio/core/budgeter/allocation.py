"""Sharing a window between the segments of a prompt."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from studio.core.budgeter.base import Frozen
from studio.core.budgeter.limits import ModelLimits, Source

DEFAULT_THRESHOLD = 0.8
FIXED_SEGMENTS = {
    "system_prompt": 2_000,
    "rules": 500,
    "skills": 500,
    "memory": 1_000,
    "tools_schema": 2_000,
    "buffer": 1_000,
}
TOOL_OUTPUTS = 20_000


class Segments(Frozen):
    system_prompt: int
    rules: int
    skills: int
    memory: int
    tools_schema: int
    tool_outputs: int
    buffer: int
    history: int


class Allocation(Frozen):
    """The segments add up to `limit`, the most a prompt may hold. Compaction starts at `trigger`."""

    model: str
    model_limit: int
    output_reserve: int
    usable: int
    source: Source
    threshold: float
    limit: int
    trigger: int
    allocation: Segments

    def report(self, tokens: int) -> dict[str, Any]:
        """The allocation, and how a prompt of this many tokens stands against it."""
        return self.model_dump() | {
            "tokens": tokens,
            "utilization": tokens / self.usable,
            "remaining": max(self.usable - tokens, 0),
            "overflow": tokens > self.usable,
            "needs_compaction": tokens >= _share(self.threshold, self.limit),
        }


def allocate(
    limits: ModelLimits,
    *,
    output_reserve: int | None = None,
    threshold: float | None = None,
    segments: Mapping[str, int] | None = None,
    max_context_tokens: int | None = None,
) -> Allocation:
    """Raises ValueError, with a sentence for people, when the settings are impossible."""
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise ValueError(f"The compaction threshold must be above 0 and at most 1, not {threshold}.")
    for label, tokens in (("output reserve", output_reserve), ("context limit", max_context_tokens)):
        if tokens is not None and tokens < 1:
            raise ValueError(f"The {label} must be at least 1 token, not {tokens:,}.")
    reserve = min(output_reserve or limits.output_reserve, limits.model_limit // 2)
    usable = limits.model_limit - reserve
    limit = min(usable, max_context_tokens or usable)
    return Allocation(
        model=limits.model,
        model_limit=limits.model_limit,
        output_reserve=reserve,
        usable=usable,
        source=limits.source,
        threshold=threshold,
        limit=limit,
        trigger=int(_share(threshold, limit)),
        allocation=_divide(limit, segments or {}),
    )


def _share(threshold: float, limit: int) -> Decimal:
    return Decimal(str(threshold)) * limit


def _divide(limit: int, chosen: Mapping[str, int]) -> Segments:
    sizes = _default_sizes(limit)
    for name, tokens in chosen.items():
        if name not in sizes:
            raise ValueError(f"“{name}” is not a segment that can be set. Choose from {', '.join(sizes)}.")
        if tokens < 0:
            raise ValueError(f"The {name} segment cannot be negative.")
    sizes.update(chosen)
    taken = sum(sizes.values())
    if taken >= limit:
        raise ValueError(
            f"The segments take {taken:,} tokens and a prompt may hold {limit:,}, which leaves no room for history. "
            "Make a segment smaller."
        )
    return Segments(**sizes, history=limit - taken)


def _default_sizes(limit: int) -> dict[str, int]:
    """On a small window the fixed segments share half of it, and tool outputs take half of the rest."""
    wanted = sum(FIXED_SEGMENTS.values())
    granted = min(wanted, limit // 2)
    sizes = {name: tokens * granted // wanted for name, tokens in FIXED_SEGMENTS.items()}
    return sizes | {"tool_outputs": min(TOOL_OUTPUTS, (limit - granted) // 2)}

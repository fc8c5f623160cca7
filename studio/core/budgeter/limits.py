"""How large a model's window is, and how much of it is kept for the reply."""

from typing import Literal

from studio.core.budgeter.base import Frozen
from studio.core.budgeter.registry import entries, fact, spellings

Source = Literal["connection", "registry", "table", "default"]

DEFAULT_WINDOW = 128_000
DEFAULT_RESERVE = 8_000

# Window and longest reply by family, for ids that the registry has dropped or not yet learnt.
FAMILIES = {
    "gpt-5": (272_000, 32_768),
    "gpt-4.1": (1_047_576, 32_768),
    "gpt-4o": (128_000, 16_384),
    "gpt-4-turbo": (128_000, 4_096),
    "gpt-4": (8_192, 4_096),
    "gpt-3.5-turbo": (16_385, 4_096),
    "o3": (200_000, 100_000),
    "o4-mini": (200_000, 100_000),
    "claude-3": (200_000, 8_192),
    "gemini-2.0-flash": (1_048_576, 8_192),
    "gemini-1.5-flash": (1_048_576, 8_192),
    "gemini-1.5-pro": (2_097_152, 8_192),
}


class ModelLimits(Frozen):
    model: str
    model_limit: int
    output_reserve: int
    source: Source
    max_output: int | None = None
    reasoning: bool = False
    native_tools: bool = True


def model_limits(model: str, *, context_window: int | None = None, output_reserve: int | None = None) -> ModelLimits:
    """The limits of a model; the two keywords are a connection's own settings, which win."""
    window, max_output, source = _published_limits(model)
    if context_window:
        window, source = context_window, "connection"
    return ModelLimits(
        model=model,
        model_limit=window,
        output_reserve=min(output_reserve or max_output or DEFAULT_RESERVE, window // 2),
        source=source,
        max_output=max_output,
        reasoning=bool(fact(model, "supports_reasoning")),
        native_tools=fact(model, "supports_function_calling") is not False,
    )


def _published_limits(model: str) -> tuple[int, int | None, Source]:
    for entry in entries(model):
        if window := entry.get("max_input_tokens"):
            return int(window), int(entry.get("max_output_tokens") or 0) or None, "registry"
    name = spellings(model)[-1]
    if family := max(filter(name.startswith, FAMILIES), key=len, default=None):
        return *FAMILIES[family], "table"
    return DEFAULT_WINDOW, None, "default"

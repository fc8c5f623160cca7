"""The pieces of a prompt. Each is stored and counted once; a view says which of them a call sends."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from runs.context.echo import MESSAGE_TOKENS, reply_tokens
from runs.llm.types import Message
from studio.core.budgeter.base import Frozen
from studio.core.budgeter.tokens import Tokenizer
from studio.core.content.agent import Strategy


class Sizes(NamedTuple):
    reply: int
    opaque: int
    result: int
    note: int

    @classmethod
    def of(cls, reply: Message | None, result: str, note: str, tokenizer: Tokenizer) -> "Sizes":
        said, opaque = reply_tokens(reply, tokenizer) if reply else (0, 0)
        return cls(said, opaque, *(MESSAGE_TOKENS + tokenizer.count(text) if text else 0 for text in (result, note)))


@dataclass(frozen=True)
class Entry:
    """A turn, or with no reply, words added between turns. Notes and evidence outlive every compaction."""

    iteration: int
    action: str
    success: bool
    reply: Message | None
    result: str
    note: str
    is_evidence: bool
    sizes: Sizes


class View(NamedTuple):
    """How far each stage of compaction has reached, as counts of the oldest entries.

    They only grow, and `counted <= collapsed <= elided`.
    """

    elided: int = 0  # The call stays, and its result gives way to a pointer.
    collapsed: int = 0  # One line: action and outcome.
    counted: int = 0  # Only totals by action.
    opaque_from: int = 0  # Older replies lose their thinking blocks, whose prefix has changed.
    summarized: int = 0  # A model's summary covers these.
    summary_step: int = 0
    headlined: int = 0  # Evidence keeps only its verdict and counts.


class Frame(Frozen):
    """What never changes within a run: the head of every prompt, and the sizes that it is held to."""

    system: str
    opening: str
    tools: list[dict[str, Any]] | None
    reply_schema: dict[str, Any] | None
    head: dict[str, int]  # Tokens by segment.
    tokenizer: Tokenizer
    strategy: Strategy
    limit: int
    trigger: int
    tool_outputs: int
    window_steps: int
    result_bound: int
    echo_bound: int

    @property
    def summary_bound(self) -> int:
        return self.result_bound // 2

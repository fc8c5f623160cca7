"""What goes into a model call and what comes out. Messages and tools are dicts in OpenAI's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from studio.core.budgeter.prices import Usage

Message = dict[str, Any]
ErrorKind = Literal["retry", "overflow", "fatal"]


@dataclass(frozen=True)
class Endpoint:
    """`options` are ConnectionOptions. `ambient_credentials` is the operator's leave to use the server's own keys."""

    model: str
    api_base: str = ""
    api_key: str = field(default="", repr=False)
    context_window: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    ambient_credentials: bool = False


@dataclass(frozen=True)
class Request:
    """`cache_points` are the indexes of messages that end a stable prefix."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] | None
    reply_schema: dict[str, Any] | None
    max_tokens: int
    timeout_seconds: float
    cache_points: Sequence[int] = ()


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    """`message` is what to send back next turn. `cut` means that the reply cap ended it."""

    message: Message
    text: str
    tool_calls: list[ToolCall]
    cut: bool
    usage: Usage | None


class ProviderError(Exception):
    """A call that brought no reply. Its text is a sentence for people, and holds no key."""

    def __init__(
        self,
        sentence: str,
        kind: ErrorKind = "fatal",
        maybe_billed: bool = False,
        retry_after: float | None = None,
        too_many: bool = False,
    ) -> None:
        super().__init__(sentence)
        self.kind = kind
        self.maybe_billed = maybe_billed
        self.retry_after = retry_after
        self.too_many = too_many


def without_opaque(message: Message) -> Message:
    """The message without thinking blocks and signatures, which providers refuse once the prefix has changed."""
    plain: Message = {name: message[name] for name in ("role", "content", "name", "tool_call_id") if name in message}
    if calls := message.get("tool_calls"):
        plain["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["function"]["name"], "arguments": call["function"]["arguments"]},
            }
            for call in calls
        ]
    return plain

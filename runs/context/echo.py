"""A reply is repeated in every later prompt, so it is bounded as a result is."""

from typing import Any

from runs.context.objects import json_object
from runs.context.results import plain, shortened
from runs.llm.types import Message, without_opaque
from studio.core.budgeter.tokens import Tokenizer
from studio.core.fields import json_text, json_with_numbers

# A message's role and delimiters; and for a call, those of the message that answers it too.
MESSAGE_TOKENS = 6
CALL_TOKENS = 30
# Kept however small the bound, so that a model which makes several calls learns that the others were not run.
FEWEST_CALLS = 3


def reply_tokens(message: Message, tokenizer: Tokenizer) -> tuple[int, int]:
    """The tokens of what a reply says, and of the opaque fields that travel with it."""
    said = without_opaque(message)
    tokens = MESSAGE_TOKENS + tokenizer.count(said.get("content") or "")
    tokens += sum(_call_tokens(call, tokenizer) for call in said.get("tool_calls", []))
    return tokens, 0 if said == message else max(0, tokenizer.count(json_text(message)) - tokens)


def bounded_reply(message: Message, bound: int, tokenizer: Tokenizer) -> Message:
    if reply_tokens(without_opaque(message), tokenizer)[0] <= bound:
        return message
    room = bound - MESSAGE_TOKENS
    if not message.get("tool_calls"):
        return message | {"content": _shorter_json(message["content"], room, tokenizer)}
    text = shortened(message["content"], room // 4, tokenizer)
    room -= tokenizer.count(text)
    calls: list[dict[str, Any]] = []
    for call in message["tool_calls"]:
        function = {"name": call["function"]["name"][:64], "arguments": "{}"}
        spare = room - _call_tokens(call | {"function": function}, tokenizer)
        if len(calls) >= FEWEST_CALLS and spare < 0:
            break
        if not calls:
            function["arguments"] = _shorter_json(call["function"]["arguments"], spare, tokenizer, otherwise="{}")
        calls.append(call | {"function": function})
        room -= _call_tokens(calls[-1], tokenizer)
    return message | {"content": text, "tool_calls": calls}


def _call_tokens(call: dict[str, Any], tokenizer: Tokenizer) -> int:
    return CALL_TOKENS + tokenizer.count(f"{call['function']['name']} {call['function']['arguments']}")


def _shorter_json(text: str, tokens: int, tokenizer: Tokenizer, otherwise: str = "") -> str:
    """Still valid JSON where it can be, since providers parse it: long values give way to a note of their size."""
    if value := json_object(text):
        for longest in (len(text), tokens, 40):
            shorter = json_with_numbers(_abridged(value, longest))
            if tokenizer.count(shorter) <= tokens:
                return shorter
    return otherwise or shortened(text, tokens, tokenizer)


def _abridged(value: Any, longest: int, depth: int = 0) -> Any:
    if isinstance(value, dict) and depth < 2:
        return {name: _abridged(item, longest, depth + 1) for name, item in value.items()}
    text = plain(value)
    return value if len(text) <= longest else f"{text[:longest]}… [{len(text) - longest} characters cut]"

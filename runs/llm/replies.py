"""Reading litellm's response, and the provider's own answer where litellm would guess."""

import secrets
from typing import Any

from runs.llm.credentials import masked
from runs.llm.types import Message, Reply, Request, ToolCall
from studio.core.budgeter.prices import Usage
from studio.core.text import storable

USAGE_FIELDS = ("usage", "usageMetadata", "meta")
OPAQUE_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning_items", "provider_specific_fields")
# Local servers take any word as a key, and a reply may well use that word.
SHORTEST_REAL_KEY = 12
# An id is repeated twice in every later prompt, and no bound covers it.
LONGEST_ID = 100
# No window comes near this: a larger count is a fault, and would overflow the totals.
MOST_TOKENS = 10**9


def read_reply(response: Any, answer: dict[str, Any], request: Request, api_key: str) -> Reply:
    choice = response.choices[0]
    given = storable(_cleaned(choice.message.model_dump(warnings=False), api_key))
    text = given.get("content") or ""
    declared = {tool["function"]["name"] for tool in request.tools or ()}
    calls = _tool_calls(given.get("tool_calls") or [], declared)
    message: Message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = calls
    message |= {name: given[name] for name in OPAQUE_FIELDS if given.get(name)}
    usage = _usage(response.usage, wrote=bool(text or calls)) if _reports_usage(answer) else None
    return Reply(
        message=message,
        text=text,
        tool_calls=[ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in calls],
        # litellm reports a reply that holds a tool call as finished, however Ollama says it ended.
        cut="length" in (choice.finish_reason, answer.get("done_reason")),
        usage=usage,
    )


def _tool_calls(given: list[dict[str, Any]], declared: set[str]) -> list[dict[str, Any]]:
    calls: dict[str, dict[str, Any]] = {}
    for call in given:
        # litellm copies Gemini's signature into the id, from where compaction could not drop it.
        call_id = call.get("id", "").partition("__thought__")[0]
        if not 0 < len(call_id) <= LONGEST_ID or call_id in calls:
            call_id = f"call_{secrets.token_hex(8)}"
        function = call.get("function", {})
        name = function.get("name", "")
        if name not in declared and name.startswith("a_") and name[1:] in declared:
            name = name[1:]  # Bedrock's names start with a letter, and litellm can forget that it added one.
        function |= {"name": name, "arguments": function.get("arguments", "")}
        extras = {field: value for field, value in call.items() if field not in ("index", "caller")}
        calls[call_id] = extras | {"id": call_id, "type": "function", "function": function}
    return list(calls.values())


def _cleaned(value: Any, api_key: str) -> Any:
    """Without nulls, and without the key should a server echo it."""
    if isinstance(value, dict):
        return {name: _cleaned(item, api_key) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_cleaned(item, api_key) for item in value]
    return masked(value, api_key, SHORTEST_REAL_KEY) if isinstance(value, str) else value


def _reports_usage(answer: dict[str, Any]) -> bool:
    """Where the provider is silent, litellm fills in zeros or counts of its own."""
    return any(map(answer.get, USAGE_FIELDS)) or {"prompt_eval_count", "eval_count"} <= answer.keys()


def _usage(usage: Any, wrote: bool) -> Usage | None:
    read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
    total = usage.total_tokens or 0
    if read <= 0 or written < (1 if wrote else 0) or max(read, written, total) > MOST_TOKENS:
        return None
    details = usage.prompt_tokens_details
    return Usage(
        input_tokens=read,
        # Some providers bill thinking as output but count it only in the total.
        output_tokens=max(written, total - read),
        cache_read_tokens=min(max(getattr(details, "cached_tokens", 0) or 0, 0), read),
        cache_write_tokens=max(
            getattr(details, "cache_creation_tokens", 0) or getattr(details, "cache_write_tokens", 0) or 0, 0
        ),
    )

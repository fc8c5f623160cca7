"""What the client's tests share."""

import pytest

from runs.llm.client import complete
from runs.llm.types import Endpoint, ProviderError, Request

OPENAI, RESPONSES = "openai/gpt-4o-mini", "openai/gpt-5-codex"
CLAUDE, OLLAMA, VLLM = "anthropic/claude-sonnet-4-5", "ollama_chat/qwen3", "hosted_vllm/qwen3"
every_format = pytest.mark.parametrize("model", [OPENAI, RESPONSES, CLAUDE, OLLAMA, VLLM])

SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "__complete__", "description": "Finish.", "parameters": SCHEMA}}]
OPENING = [{"role": "system", "content": "Be careful."}, {"role": "user", "content": "Check the payments."}]


def endpoint(server, model=OPENAI, **settings):
    return Endpoint(model, server.url if model.startswith(("openai", "hosted")) else server.anthropic_url, **settings)


def ask(to, **changes):
    fields = {"messages": OPENING, "tools": TOOLS, "reply_schema": None, "max_tokens": 700, "timeout_seconds": 20}
    return complete(to, Request(**fields | changes))


def failure(to, **changes):
    with pytest.raises(ProviderError) as raised:
        ask(to, **changes)
    return raised.value


def after(message):
    """The history once this reply has been answered."""
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in message.get("tool_calls", ())]
    return [*OPENING, message, *(results or [{"role": "user", "content": "Use a tool."}])]

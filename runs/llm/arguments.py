"""Turning a request into litellm's arguments, with each provider's quirks allowed for."""

import json
import pickle
import re
from functools import lru_cache
from typing import Any

from runs.llm.credentials import AWS_PROVIDERS, check_credentials, credential_arguments
from runs.llm.library import load_litellm
from runs.llm.types import Endpoint, Message, ProviderError, Request
from studio.core.budgeter.limits import model_limits
from studio.core.budgeter.registry import fact
from studio.core.content.options import LEAST_THINKING_BUDGET, ConnectionOptions

# The prefixes that people expect lead litellm to Ollama's completion API and to a vLLM inside this process.
SERVED_AS = {"ollama": "ollama_chat", "vllm": "hosted_vllm"}
# These drop the reply cap, or go around our transport.
UNGOVERNED = ("a2a", "aiohttp_openai", "langflow", "langgraph", "microsoft_365_copilot", "petals", "v0")
MOST_CACHE_POINTS = 4
ROOM_AFTER_THINKING = 512
THINKING_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}


def call_arguments(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    check_credentials(endpoint)
    model, provider = _route(endpoint)
    if provider in UNGOVERNED:
        raise ProviderError(f"Calls through {provider} cannot be held to a run's limits. Use openai/ with its address.")
    options = ConnectionOptions.model_validate(endpoint.options)
    # litellm edits messages and schemas in place.
    messages = [_resendable(each) if each["role"] == "assistant" else dict(each) for each in request.messages]
    tools, schema = _deep_copy([request.tools, request.reply_schema])
    if _needs_cache_marks(endpoint.model, provider):
        for index in sorted(set(request.cache_points))[-MOST_CACHE_POINTS:]:
            (messages[index].get("tool_calls") or [messages[index]])[-1]["cache_control"] = {"type": "ephemeral"}
    # OpenAI's newer models take only the first name, and many compatible servers only the second.
    cap = "max_completion_tokens" if provider == "openai" and not endpoint.api_base else "max_tokens"
    arguments = {
        "model": f"{provider}/{model}",
        "api_base": endpoint.api_base or None,
        "messages": messages,
        "tools": tools or None,
        "response_format": _response_format(endpoint.model, schema) if schema else None,
        cap: request.max_tokens,
        "timeout": float(request.timeout_seconds),
        "max_retries": 0,
        "drop_params": True,  # Some models refuse a temperature or a response format.
        "allowed_openai_params": ["tools"] if tools else None,  # Dropped in silence, they would waste a whole run.
        **_sampling_arguments(options, endpoint.model, request.max_tokens),
        **_place_arguments(options, provider),
        **credential_arguments(endpoint, provider),
    }
    if provider == "ollama_chat":  # Left to its own small default, Ollama drops the start of the prompt in silence.
        arguments["num_ctx"] = model_limits(endpoint.model, context_window=endpoint.context_window).model_limit
    return {name: value for name, value in arguments.items() if value is not None}


def _route(endpoint: Endpoint) -> tuple[str, str]:
    """The model's name and litellm's name for its provider. An address with an unknown id is OpenAI-compatible."""
    litellm = load_litellm()
    prefix, _, name = endpoint.model.partition("/")
    prefix = SERVED_AS.get(prefix.lower(), prefix.lower())
    if name and prefix in litellm.provider_list:
        return name, prefix
    try:
        name, provider, *_ = litellm.get_llm_provider(endpoint.model)
    except litellm.BadRequestError:
        if endpoint.api_base:
            return endpoint.model, "openai"
        raise ProviderError(
            f"No provider is known for “{endpoint.model}”. Put one in front, as in openai/{endpoint.model}."
        ) from None
    return name, provider


def _resendable(reply: Message) -> Message:
    """A copy. Providers refuse a history that holds their own model's malformed reply."""
    message = _copy_but(reply, "tool_calls")
    if calls := reply.get("tool_calls"):
        message["tool_calls"] = copies = [_copy_but(call, "function") for call in calls]
        for call, copy in zip(calls, copies, strict=True):
            copy["function"] = function = _copy_but(call["function"])
            function["name"], function["arguments"] = _well_formed(function["name"], function["arguments"])
    if not str(message.get("content") or "").strip():
        message["content"] = None if calls else "(empty)"
    return message


def _copy_but(parts: dict[str, Any], left_out: str = "") -> dict[str, Any]:
    """Shares the texts, which are most of a history."""
    return {name: part if type(part) is str else _deep_copy(part) for name, part in parts.items() if name != left_out}


def _deep_copy(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))  # Several times as quick as copy.deepcopy.


@lru_cache(maxsize=4096)  # Every call asks again about each earlier turn.
def _well_formed(name: str, arguments: str) -> tuple[str, str]:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed", arguments if _is_json_object(arguments) else "{}"


def _is_json_object(text: str) -> bool:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)


def _needs_cache_marks(model: str, provider: str) -> bool:
    """Claude and Nova cache only up to a mark. The others cache prefixes unasked."""
    if provider == "anthropic":
        return True
    family = "claude" in model.lower() or (provider == "bedrock" and "nova" in model.lower())
    return family and bool(fact(model, "supports_prompt_caching"))


def _response_format(model: str, schema: dict[str, Any]) -> dict[str, Any]:
    """A model that the registry does not know is most likely on a local server, and those all take a schema."""
    listed = fact(model, "litellm_provider") not in (None, "ollama")
    if not listed or fact(model, "supports_response_schema"):
        return {"type": "json_schema", "json_schema": {"name": "action", "schema": schema}}
    return {"type": "json_object"}


def _sampling_arguments(options: ConnectionOptions, model: str, max_tokens: int) -> dict[str, Any]:
    arguments = options.model_dump(include={"temperature", "top_p", "seed", "reasoning_effort"})
    budget = options.thinking_budget
    if "claude" in model.lower() and (budget or options.reasoning_effort in THINKING_BUDGETS):
        arguments |= {"temperature": None, "top_p": None}  # Claude refuses these while it thinks.
        if not budget and not fact(model, "supports_adaptive_thinking"):
            # litellm would choose a budget for the effort without looking at the reply cap.
            budget = THINKING_BUDGETS[arguments.pop("reasoning_effort")]
    # Thinking counts against the reply cap, so it gives way when the cap is low.
    budget = min(budget or 0, max_tokens - ROOM_AFTER_THINKING)
    if budget >= LEAST_THINKING_BUDGET:
        arguments["thinking"] = {"type": "enabled", "budget_tokens": budget}
    return arguments


def _place_arguments(options: ConnectionOptions, provider: str) -> dict[str, Any]:
    if provider.startswith(AWS_PROVIDERS):
        return {"aws_region_name": options.region}
    if provider.startswith("vertex_ai"):
        return {"vertex_location": options.region, "vertex_project": options.project}
    if provider.startswith("watsonx"):
        return {"region_name": options.region, "project_id": options.project, "api_version": options.api_version}
    return options.model_dump(include={"api_version", "organization"})

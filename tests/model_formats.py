"""The providers' wire formats, as far as the scripted model server needs them."""

import json
from dataclasses import dataclass

SIGNATURE = "c2lnbmVk"
NOT_PROMPT = {"type", "role", "id", "tool_call_id", "tool_use_id", "call_id", "signature", "cache_control"}


@dataclass(frozen=True)
class Said:
    text: str
    calls: list  # Of (id, name, arguments as text).
    thinking: str
    finish_reason: str


def openai_chat(said, usage, model):
    message = {"role": "assistant", "content": said.text or None, "refusal": None}
    if said.thinking:
        message["reasoning_content"] = said.thinking
    if said.calls:
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in said.calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": said.finish_reason}
    answer = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice]}
    if usage:
        answer["usage"] = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": _cache_details(usage),
        }
    return answer


def openai_responses(said, usage, model):
    output = [
        {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": arguments}
        for call_id, name, arguments in said.calls
    ]
    if said.text:
        content = [{"type": "output_text", "text": said.text, "annotations": []}]
        output.insert(0, {"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    if said.thinking:
        summary = [{"type": "summary_text", "text": said.thinking}]
        output.insert(0, {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
    answer = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    answer["output"] = [item | {"status": "completed"} for item in output]
    if said.finish_reason == "length":
        answer |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if usage:
        answer["usage"] = {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "input_tokens_details": _cache_details(usage),
        }
    return answer


def _cache_details(usage):
    return {"cached_tokens": usage.cache_read_tokens, "cache_write_tokens": usage.cache_write_tokens}


def anthropic_messages(said, usage, model):
    content = [{"type": "thinking", "thinking": said.thinking, "signature": SIGNATURE}] if said.thinking else []
    content += [{"type": "text", "text": said.text}] if said.text else []
    content += [
        {"type": "tool_use", "id": call_id, "name": name, "input": _object(arguments) or {}}
        for call_id, name, arguments in said.calls
    ]
    reason = {"tool_calls": "tool_use", "length": "max_tokens"}.get(said.finish_reason, "end_turn")
    answer = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    answer |= {"content": content, "stop_reason": reason}
    if usage:
        answer["usage"] = {
            "input_tokens": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
            "output_tokens": usage.output_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
        }
    return answer


def ollama_chat(said, usage, model):
    message = {"role": "assistant", "content": said.text}
    if said.calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": _object(arguments) or {}}} for _, name, arguments in said.calls
        ]
    reason = "length" if said.finish_reason == "length" else "stop"
    answer = {"model": model, "message": message, "done": True, "done_reason": reason}
    if usage:
        answer |= {"prompt_eval_count": usage.input_tokens, "eval_count": usage.output_tokens}
    return answer


FORMATS = {
    "/chat/completions": openai_chat,
    "/v1/responses": openai_responses,
    "/v1/messages": anthropic_messages,
    "/api/chat": ollama_chat,
}


def _object(arguments):
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def prompt_texts(body):
    """Every text of a request that a provider would put before the model."""
    yield from _texts([body.get(name) for name in ("system", "instructions", "messages", "input")])
    yield from (json.dumps(tool.get("function", tool), separators=(",", ":")) for tool in body.get("tools") or ())


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for name in value.keys() - NOT_PROMPT:
            yield from _texts(json.dumps(value[name]) if name == "input" else value[name])


def history_fault(body):
    """Why a real provider would refuse this request, or None."""
    budget = body.get("thinking", {}).get("budget_tokens")
    if budget is not None and not 1024 <= budget < body["max_tokens"]:
        return "max_tokens must be greater than thinking.budget_tokens, which must be at least 1024."
    if "options" in body:  # Ollama pairs calls and results by their order alone.
        return None
    unanswered = set()
    for message in body.get("messages", ()):
        blocks = message["content"] if isinstance(message.get("content"), list) else []
        results = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        results |= {message["tool_call_id"]} if message["role"] == "tool" else set()
        if results - unanswered:
            return f"The tool results {sorted(results - unanswered)} answer no tool call before them."
        unanswered -= results
        if message["role"] == "tool":
            continue
        if unanswered:
            break
        calls = message.get("tool_calls") or []
        if any(_object(call["function"]["arguments"]) is None for call in calls):
            return "The arguments of a tool call are not a JSON object."
        if message["role"] == "assistant" and not calls and not message.get("content"):
            return "An assistant message must have content or tool calls."
        unanswered = {call["id"] for call in calls} | {block["id"] for block in blocks if block["type"] == "tool_use"}
    return f"The tool calls {sorted(unanswered)} are not followed by their results." if unanswered else None

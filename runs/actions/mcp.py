"""A tool of an MCP server."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

import httpx

from runs.actions.base import Effect, Scope
from runs.actions.headers import Header, Keyring
from runs.actions.outside import Caller, Declined, outside_effect, read_text
from runs.engine.plan import ActionSpec
from runs.engine.values import as_list
from runs.models import Action
from studio.core.masking import Mask

if TYPE_CHECKING:
    from mcp.types import CallToolResult

NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")


def describe(action: Action) -> dict[str, Any]:
    assert action.server
    server, name = action.server, action.config["tool"]
    if name not in server.tools:
        raise ValueError(f"The tool {action.name} uses {name}, which the MCP server “{server}” no longer offers.")
    tool = server.tools[name]
    place = {"server": server.name, "url": server.url, "headers": server.headers, "seconds": server.timeout_seconds}
    return {
        "description": action.description or tool["description"] or f"The tool {name} of {server}.",
        "parameters": tool["parameters"],
        "config": place | {"tool": name, "changes": not tool["read_only"]},
    }


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    return effect_of(spec, arguments, Caller.of(scope))


def effect_of(spec: ActionSpec, arguments: dict[str, Any], caller: Caller) -> Effect:
    config, sent = spec.config, _checked(arguments, spec.parameters)
    headers = [Header.model_validate(header) for header in config["headers"]]

    def attempt(key: str, keyring: Keyring, seconds: float) -> Any:
        from runs.actions.mcp_client import call_tool

        def credentials(url: httpx.URL) -> dict[str, str]:
            return keyring.headers_for(headers, url) | ({"Idempotency-Key": key} if config["changes"] else {})

        keyring.require(headers, httpx.URL(config["url"]))
        return _result(call_tool(config["url"], credentials, seconds, config["tool"], sent), keyring.mask)

    summary = f"Call {config['tool']} on {config['server']}"
    return outside_effect(summary, attempt, caller, config["seconds"], changes=config["changes"], repeatable=False)


def _as_float(number: Decimal) -> float:
    if Decimal(repr(float(number))) != number:
        raise ValueError(f"{number} has more digits than an MCP server is sure to keep. Round it, or send it as text.")
    return float(number)


def _checked(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Decimals travel between a workflow's steps as text, so text becomes a number where the schema wants one."""
    from jsonschema.exceptions import best_match

    sent: dict[str, Any] = json.loads(json.dumps(arguments, default=_as_float))
    problems = _problems(sent, schema)
    for problem in problems:
        problems += problem.context
        wants_number = problem.validator == "type" and {"number", "integer"} & set(as_list(problem.validator_value))
        if wants_number and isinstance(problem.instance, str) and NUMBER.fullmatch(problem.instance):
            *parents, last = problem.absolute_path
            number = _as_float(Decimal(problem.instance)) if "." in problem.instance else int(problem.instance)
            reduce(getitem, parents, sent)[last] = number
    if worst := best_match(_problems(sent, schema) if problems else []):
        raise ValueError(f"{'.'.join(map(str, worst.absolute_path)) or 'arguments'}: {worst.message[:300]}")
    return sent


def _problems(arguments: dict[str, Any], schema: dict[str, Any]) -> list[Any]:
    import jsonschema
    import referencing

    # The server has the last word, so a schema that cannot be applied here is no reason to refuse.
    with suppress(Exception):
        validator = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        # With its own registry, jsonschema would fetch a `$ref` from any address, around the guard.
        return list(validator(schema, registry=referencing.Registry()).iter_errors(arguments))
    return []


def _result(result: "CallToolResult", mask: Mask) -> Any:
    text = "\n".join(_text_of(block) for block in result.content)
    if result.is_error:
        raise Declined(text or "The tool failed, and did not say why.")
    structured = result.structured_content
    if structured is not None and not _spells(text, structured):
        text = json.dumps(structured, ensure_ascii=False)
    return read_text(text, mask)


def _spells(text: str, structured: Any) -> bool:
    """Servers repeat a structured result as text, where its numbers have not been through a float."""
    try:
        return bool(json.loads(text) == structured)
    except (ValueError, RecursionError):
        return False


def _text_of(block: Any) -> str:
    inner = getattr(block, "resource", block)
    return str(getattr(inner, "text", None) or getattr(inner, "uri", None) or f"({block.type} left out)")

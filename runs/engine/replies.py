"""Reading a model's reply as one action, or as a mistake to tell it about."""

import re
from dataclasses import dataclass, field
from typing import Any

from runs.context.objects import json_object
from runs.llm.types import Reply

FENCED = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)
NO_CALL = "Plain text does nothing. Call one tool; to finish, call __complete__."
NO_JSON = 'Reply with one JSON object only: {"thought", "action", "action_input"}. To finish, use __complete__.'


@dataclass(frozen=True)
class Choice:
    thought: str
    action: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    mistake: str = ""


def read_reply(reply: Reply, native: bool, reply_cap: int) -> Choice:
    choice = _from_call(reply) if native or reply.tool_calls else _from_json(reply.text)
    if not reply.cut:
        return choice
    mistake = f"Not run: your reply was cut off at the limit of {reply_cap} tokens. Send a shorter one."
    return Choice(choice.thought, choice.action, mistake=mistake)


def _from_call(reply: Reply) -> Choice:
    if not reply.tool_calls:
        return Choice(reply.text, mistake=NO_CALL)
    call = reply.tool_calls[0]
    return _with_arguments(reply.text, call.name, call.arguments)


def _from_json(text: str) -> Choice:
    fenced = FENCED.fullmatch(text)
    said = json_object(fenced[1] if fenced else text)
    if said is None or not isinstance(said.get("action"), str):
        return Choice(text, mistake=NO_JSON)
    return _with_arguments(str(said.get("thought") or ""), said["action"], said.get("action_input"))


def _with_arguments(thought: str, action: str, given: Any) -> Choice:
    arguments = json_object(given.strip() or "{}") if isinstance(given, str) else {} if given is None else given
    if not isinstance(arguments, dict):
        return Choice(thought, action[:100], mistake="Not run: the arguments must be one valid JSON object.")
    return Choice(thought, action[:100], arguments)

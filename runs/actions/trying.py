"""Calling an outside tool by hand, to see what a model would get."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from runs.actions import http, mcp
from runs.actions.base import OutcomeUnknown
from runs.actions.kinds import spec_of
from runs.actions.outside import Caller
from runs.models import Action
from studio.core.errors import blamed_on
from studio.core.orgs.models import Member, audit

TRYABLE = {"http": http.effect_of, "mcp": mcp.effect_of}


@dataclass(frozen=True)
class Tried:
    effect: str
    outcome: str  # needs_confirmation, succeeded, failed or unknown
    result: Any = None
    duration_ms: int = 0


def try_tool(member: Member, action: Action, arguments: dict[str, Any], confirmed: bool) -> Tried:
    if action.kind not in TRYABLE:
        raise ValidationError("Only HTTP and MCP tools are tried on their own. Try the others in a trial run.")
    with blamed_on("arguments"):
        effect = TRYABLE[action.kind](spec_of(action), arguments, Caller(member.org_id))
    if effect.changes and not confirmed:
        return Tried(effect.summary, "needs_confirmation")
    audit(member, "tool.tried", action, effect=effect.summary, arguments=arguments)
    started = time.monotonic()
    try:
        outcome, result = "succeeded", effect.perform(f"try-{secrets.token_hex(12)}")
    except ValueError as error:
        outcome, result = "failed", str(error)
    except OutcomeUnknown as error:
        outcome, result = "unknown", str(error)
    return Tried(effect.summary, outcome, result, int((time.monotonic() - started) * 1000))

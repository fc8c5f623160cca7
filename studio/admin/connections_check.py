"""Testing a connection with one small real call, made as a run would make it."""

import json
import time

from pydantic import BaseModel

from runs.connections import endpoint_of, prices_of, uses_native_tools
from runs.llm.client import complete, framing_tokens, warm_up
from runs.llm.types import ProviderError, Reply, Request
from runs.spend.prepaid import prepay
from runs.spend.reserve import FREE, OverCap
from studio.core.budgeter.prices import Usage
from studio.core.jobs.lease import release_connection
from studio.core.money import to_dollars
from studio.core.orgs.models import Connection, Member, audit

REPLY_CAP = 256
MOST_INPUT = 400  # A token for each byte of the request.
TIMEOUT_SECONDS = 90  # A local server may first have to load the model.
SCHEMA = {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]}
TOOL = {"type": "function", "function": {"name": "report", "description": "Say you are ready.", "parameters": SCHEMA}}


class ConnectionCheck(BaseModel):
    """`ok` means that the model answered. `advice` lists what would still trouble a run."""

    ok: bool
    message: str
    advice: list[str] = []
    duration_ms: int
    usage: Usage | None = None


def check_connection(member: Member, connection: Connection) -> ConnectionCheck:
    native, prices = uses_native_tools(connection), prices_of(connection) or FREE
    cost = prices.worst_case(MOST_INPUT + framing_tokens(connection.model), REPLY_CAP)
    try:
        correct_to = prepay(member.org_id, cost)
    except OverCap as error:
        return ConnectionCheck(ok=False, message=str(error), duration_ms=0)
    warm_up()
    release_connection()
    started = time.monotonic()
    try:
        reply = complete(endpoint_of(connection), _request(native))
    except ProviderError as error:
        cost = cost if error.maybe_billed else 0
        check = ConnectionCheck(ok=False, message=str(error), duration_ms=0)
    else:
        cost = prices.cost(reply.usage) if reply.usage else cost
        advice = _advice(reply, native)
        check = ConnectionCheck(ok=True, message="The model answered.", advice=advice, duration_ms=0, usage=reply.usage)
    check.duration_ms = round((time.monotonic() - started) * 1000)
    correct_to(cost)
    details = {"api_base": connection.api_base, "ok": check.ok, "cost_usd": to_dollars(cost)}
    audit(member, "connection.tested", connection.name, **details)
    return check


def _request(native: bool) -> Request:
    task = "Call the report tool with ready set to true." if native else 'Reply with this JSON alone: {"ready": true}'
    messages = [{"role": "system", "content": "This is a connection test."}, {"role": "user", "content": task}]
    return Request(messages, [TOOL] if native else None, None if native else SCHEMA, REPLY_CAP, TIMEOUT_SECONDS)


def _advice(reply: Reply, native: bool) -> list[str]:
    advice = []
    if reply.cut:
        advice.append(f"It used all {REPLY_CAP} tokens allowed, so the test cannot tell whether it can take actions.")
    elif native and not reply.tool_calls:
        advice.append("It did not call the tool that it was asked to. Set the action format to JSON replies.")
    elif not native and not _is_json(reply.text):
        advice.append("Its reply was not JSON. Try native tool calls, or another model.")
    if reply.usage is None:
        advice.append("The server reports no token counts, so each call will be charged the most that it could cost.")
    return advice


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False

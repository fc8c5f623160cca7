"""A call to a web address."""

from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from runs.actions.base import Effect, Scope
from runs.actions.headers import Keyring
from runs.actions.http_request import HttpCall
from runs.actions.outside import Busy, Caller, Declined, outside_effect, read_text
from runs.context.results import plain
from runs.engine.plan import ActionSpec
from runs.models import Action
from studio.core.masking import Mask
from studio.core.outbound import AnswerLost, send

LONGEST_SUMMARY = 200
# A gateway that gave up may have passed the call on, and these redirects may come before or after the work.
SAYS_NOTHING = {301, 302, 502, 504}


def describe(action: Action) -> dict[str, Any]:
    call = HttpCall.model_validate(action.config)
    description = action.description or f"{call.method} {call.url.partition('?')[0]}"
    if call.takes_others:
        description += f" (Any further arguments are sent in the request's {call.usual_place}.)"
    return {"description": description, "parameters": call.arguments_schema(), "config": action.config}


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    return effect_of(spec, arguments, Caller.of(scope))


def effect_of(spec: ActionSpec, arguments: dict[str, Any], caller: Caller) -> Effect:
    call = HttpCall.model_validate(spec.config)
    request, changes = call.request(arguments), call.changes_something

    def attempt(key: str, keyring: Keyring, seconds: float) -> Any:
        keyring.require(call.headers, call.origin)
        headers = {"Accept": "application/json, */*;q=0.5"} | request.headers
        headers |= {"Idempotency-Key": key} if changes else {}
        credentials = partial(keyring.headers_for, call.headers)
        try:
            response = send(
                call.method, request.url, headers=headers, body=request.body, credentials=credentials, seconds=seconds
            )
        except AnswerLost as error:
            if changes and error.status and httpx.codes.is_success(error.status):
                return {"status": error.status, "note": f"The server accepted the call. {error}"}
            raise
        return _result(response, keyring.mask, changes)

    address = request.url.partition("://")[2]
    summary = f"Send {call.method} to {address[:LONGEST_SUMMARY]}{'…' * (len(address) > LONGEST_SUMMARY)}"
    repeatable = call.honours_idempotency_key
    return outside_effect(summary, attempt, caller, call.timeout_seconds, changes=changes, repeatable=repeatable)


def _result(response: httpx.Response, mask: Mask, changes: bool) -> Any:
    status, content = response.status_code, _content(response, mask)
    if response.is_success or status == httpx.codes.SEE_OTHER:
        if isinstance(content, dict | list):
            return content
        found = {"status": status, "location": read_text(response.headers.get("Location", ""), mask), "text": content}
        return {name: value for name, value in found.items() if value}
    said = f"The server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if changes and status in SAYS_NOTHING:
        raise AnswerLost(f"{said}.")
    failure = Busy if response.is_server_error or status in (401, 403, 408, 409, 425, 429) else Declined
    raise failure(f"{said}: {plain(content)}" if content else f"{said}.")


def _content(response: httpx.Response, mask: Mask) -> Any:
    with suppress(LookupError, UnicodeError):
        text = response.content.decode(response.encoding or "utf-8", "replace")
        if "\x00" not in text[:4096]:
            return read_text(text, mask)
    return f"({len(response.content):,} bytes that are not text)"

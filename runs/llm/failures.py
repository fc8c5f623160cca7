"""Saying why a call failed, whether to try again, and whether it may have been billed."""

import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from runs.llm.credentials import masked
from runs.llm.library import load_litellm
from runs.llm.types import ErrorKind, ProviderError
from runs.llm.wire import Exchange
from studio.core.network import AddressRefused
from studio.core.text import storable

LONGEST_QUOTE = 400
OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens|input token count",
    re.IGNORECASE,
)
OUT_OF_CREDIT = "insufficient_quota"  # Comes as a 429, but waiting does not cure it.
# A gateway gave up waiting, and the model behind it may well have gone on.
GATEWAY_TIMEOUTS = (504, 524)
ADVICE = {401: "Check the key.", 403: "Check the key.", 404: "Check the address and the model's id."}


def explain(error: Exception, exchange: Exchange, api_key: str) -> ProviderError:
    """Judges by what crossed the wire: litellm reports a refused connection and a lost answer alike."""
    if exchange.failure is not None:
        return _no_answer(exchange.failure, exchange.host, api_key)
    if exchange.response is None:
        return ProviderError(f"The call could not be made: {_quote(str(error), api_key)}")
    if exchange.response.is_success:
        said = _quote(_complaint(exchange.response), api_key)
        return ProviderError(f"{exchange.host} answered, but not with a model's reply: {said}", "retry", True)
    return _refusal(error, exchange.response, exchange.host, api_key)


def _no_answer(failure: httpx.HTTPError, host: str, api_key: str) -> ProviderError:
    cause = _quote(str(failure), api_key)
    if isinstance(failure, AddressRefused):
        return ProviderError(cause)
    if isinstance(failure, httpx.LocalProtocolError | httpx.UnsupportedProtocol):
        return ProviderError("The call could not be made. Check the address, and the key for stray characters.")
    if isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return ProviderError(f"Could not connect to {host}: {cause}", "retry")
    if isinstance(failure, httpx.TimeoutException):
        return ProviderError(f"{host} did not answer in time.", "retry", maybe_billed=True)
    return ProviderError(f"The connection to {host} was lost before its answer was whole.", "retry", maybe_billed=True)


def _refusal(error: Exception, response: httpx.Response, host: str, api_key: str) -> ProviderError:
    status = response.status_code
    if response.is_redirect:
        return ProviderError(f"{host} answered with a redirect ({status}), which is not followed. Check the address.")
    complaint = _complaint(response)
    kind: ErrorKind = "fatal"
    too_long = isinstance(error, load_litellm().ContextWindowExceededError) or OVERFLOW.search(complaint)
    if status == 413 or (too_long and status != 429):
        kind = "overflow"
    elif status >= 500 or (status in (408, 409, 429) and OUT_OF_CREDIT not in response.text):
        kind = "retry"
    sentence = f"{host} answered {status}: {_quote(complaint, api_key)} {ADVICE.get(status, '')}"
    too_many = status == 429 and kind == "retry"
    return ProviderError(sentence.strip(), kind, status in GATEWAY_TIMEOUTS, _retry_after(response.headers), too_many)


def _complaint(response: httpx.Response) -> str:
    try:
        found: Any = response.json()
    except (ValueError, RecursionError):
        return "a web page" if "html" in response.headers.get("Content-Type", "") else response.text
    for field in ("error", "message"):
        if isinstance(found, dict):
            found = found.get(field, found)
    return str(found)


def _quote(text: str, api_key: str) -> str:
    """Another program's words as the end of a sentence: short, on one line, and without any part of the key."""
    text = storable(masked(text, api_key).partition("Traceback (most recent call last)")[0][:LONGEST_QUOTE])
    return (" ".join(text.split()).rstrip(".") or "no reason given") + "."


def _retry_after(headers: httpx.Headers) -> float | None:
    """Retry-After holds seconds or a date."""
    value = headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None

"""The official MCP client over the studio's guarded connections. The SDK is slow to import: import this late."""

import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import anyio
import httpx
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from runs.actions.outside import Declined
from studio.core.outbound import LARGEST_ANSWER, AnswerLost, Credentials, Exchange, NotSent

Result = TypeVar("Result")
MOST_TOOLS = 1000
# The SDK makes these up when it has no answer, or one that it cannot read. Their text may quote a cut piece of it.
NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR, types.INVALID_REQUEST)


def list_tools(url: str, credentials: Credentials, seconds: float) -> list[types.Tool]:
    async def ask(client: Client) -> list[types.Tool]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) < MOST_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools[:MOST_TOOLS]

    return _in_session(url, credentials, seconds, ask)


def call_tool(
    url: str, credentials: Credentials, seconds: float, name: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    return _in_session(url, credentials, seconds, lambda client: client.call_tool(name, arguments))


def _in_session(
    url: str, credentials: Credentials, seconds: float, ask: Callable[[Client], Awaitable[Result]]
) -> Result:
    answers: list[Result] = []

    async def converse(wire: _Wire) -> None:
        with anyio.fail_after(seconds):
            async with httpx2.AsyncClient(transport=wire, trust_env=False) as http:
                transport = streamable_http_client(url, http_client=http, max_sse_event_size=None)
                async with Client(transport, validate_tool_results=False, cache=None) as client:
                    answers.append(await ask(client))

    with Exchange(seconds, LARGEST_ANSWER, credentials) as exchange:
        wire = _Wire(exchange)
        try:
            anyio.run(converse, wire)
        except Exception as error:
            if not answers:  # Trouble in saying goodbye takes nothing from an answer.
                raise _failure(error, wire) from None
    return answers[0]


def _failure(error: BaseException, wire: "_Wire") -> Exception:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    answered = False
    if wire.failure:
        cause = str(wire.failure)
    elif isinstance(error, TimeoutError):
        cause = wire.exchange.too_late
    elif isinstance(error, MCPError) and error.code not in NO_ANSWER and wire.status < 300:
        cause, answered = f"The server refused: {error.message}", True
    elif wire.status >= 300:
        cause = f"The server answered {wire.status} {httpx.codes.get_reason_phrase(wire.status)}."
        cause += f" {error.message}" if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS else ""
        answered = 400 <= wire.status < 500
    else:
        cause = "The server did not answer as an MCP server does over streamable HTTP."
    if not wire.called:
        return NotSent(cause)
    return Declined(cause) if answered else AnswerLost(cause)


class _Wire(httpx2.AsyncBaseTransport):
    """Carries the SDK's requests, and remembers what the SDK does not tell: whether the tool's call left."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.called, self.status = False, 200
        self.failure: Exception | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "Last-Event-ID" not in request.headers:
            return httpx2.Response(405)  # Nothing listens for what a server says unasked.
        body = await request.aread()
        own = ("host", "accept-encoding", "user-agent", "content-length")
        headers = {name: value for name, value in request.headers.items() if name not in own}
        called_before = self.called
        self.called |= bool(body) and json.loads(body).get("method") == "tools/call"
        try:
            response = await _in_thread(self.exchange.open, request.method, str(request.url), headers, body or None)
        except (NotSent, AnswerLost) as error:
            if request.method != "DELETE":
                self.failure, self.called = error, called_before if isinstance(error, NotSent) else self.called
            raise httpx2.NetworkError("The request failed.") from None
        if request.method == "POST":
            self.status = response.status_code
        kept = [(name, value) for name, value in response.headers.raw if name.lower() != b"content-encoding"]
        return httpx2.Response(response.status_code, headers=kept, stream=_Body(self, response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, wire: _Wire, response: httpx.Response) -> None:
        self.wire, self.response = wire, response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self.wire.exchange.read(self.response)
        try:
            while (chunk := await _in_thread(next, chunks, None)) is not None:
                yield chunk
        except AnswerLost as error:
            self.wire.failure = error
            raise httpx2.NetworkError("The answer broke off.") from None

    async def aclose(self) -> None:
        if not self.response.is_closed:
            with suppress(OSError):  # Closing alone would not wake a thread that still waits to read.
                self.response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            self.response.close()


async def _in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    return await anyio.to_thread.run_sync(partial(function, *arguments), abandon_on_cancel=True)

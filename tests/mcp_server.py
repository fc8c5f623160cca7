"""A help desk served on loopback by the MCP SDK's own server."""

import json
import socket
import threading
import time

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import JSONResponse

READS = ToolAnnotations(read_only_hint=True)


class HelpDesk:
    """`refunds` is what took effect. With `handshake_only` it acts as a server of the protocol's earlier versions."""

    def __init__(self):
        self.refunds, self.headers = [], []
        self.handshake_only, self.fail_with = False, None
        self.sdk = MCPServer("help desk", log_level="CRITICAL")
        self._add_tools()
        self._app = self.sdk.streamable_http_app()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.host = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"http://{self.host}/mcp"
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=0.1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def __enter__(self):
        self._thread.start()
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.01)
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join(10)

    async def _serve(self, scope, receive, send):
        app = self._app
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            self.headers.append(headers)
            if self.handshake_only and headers.get("mcp-method") == "server/discover":
                app = JSONResponse({"error": "Start with initialize."}, 400)
            elif self.fail_with and headers.get("mcp-method") == "tools/call":
                app = JSONResponse({}, self.fail_with)
        await app(scope, receive, send)

    def _add_tools(self):
        @self.sdk.tool(annotations=READS, structured_output=False)
        def find_ticket(number: int) -> str:
            """Look up a ticket by its number."""
            if number == 404:
                raise ToolError("There is no such ticket.")
            return f'{{"number": {number}, "owed": 12345678901234567.10}}'

        @self.sdk.tool()
        async def refund(ticket: int, amount: float, seconds: float = 0) -> dict[str, float]:
            """Pay a customer back."""
            self.refunds.append((ticket, amount))
            await anyio.sleep(seconds)
            return {"refunded": amount}

        @self.sdk.tool(annotations=READS, structured_output=False)
        async def export(characters: int = 1, seconds: float = 0) -> str:
            """Every ticket, as text."""
            await anyio.sleep(seconds)
            return ("ticket " * characters)[:characters]

        @self.sdk.tool(annotations=READS)
        def who_am_i(fail: bool = False) -> str:
            """Repeat the caller's key."""
            said = json.dumps({"key": self.headers[-1].get("authorization")})
            if fail:
                raise ToolError(said)
            return said

"""Another system on loopback. It records what it is sent and what took effect, and answers as scripted."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2])

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)

    @property
    def key(self):
        return self.headers["Idempotency-Key"]


@dataclass
class Answer:
    """`body` is bytes, text or a JSON value. The effect lands first, so whatever delays the answer comes after it."""

    body: Any = field(default_factory=lambda: {"ok": True})
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    wait_for: threading.Event | None = None
    hang_up: bool = False
    trickle: float = 0  # Seconds between bytes, from the status line on.
    cut: int = 0  # Bytes left off the end.

    def encoded(self):
        body, kind = self.body, "text/plain; charset=utf-8"
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        headers = {"Content-Type": kind, "Content-Length": len(body), "Connection": "close"} | self.headers
        lines = [f"HTTP/1.1 {self.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
        whole = "\r\n".join([*lines, "", ""]).encode() + body
        return whole[: len(whole) - self.cut]


def redirect(to, status=302):
    return Answer("", status, {"Location": to})


class OutsideServer:
    """`requests` is everything received. `effects` is each accepted change: once for a key, if it honours keys."""

    def __init__(self, honours_keys=True):
        self.honours_keys = honours_keys
        self.requests, self.effects = [], []
        self._script, self._usual = deque(), Answer()
        self._arrived, self._closed = threading.Condition(), threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.outside = self
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *answers):
        """Answers, or functions from a request to one, for the next requests."""
        self._script.extend(answers)
        return self

    def respond_with(self, answer):
        """The answer, or function, for whatever comes after the script."""
        self._usual = answer
        return self

    def wait_for_requests(self, count, timeout=30):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests) >= count, timeout), self.requests

    def _serve(self, request, write):
        with self._arrived:
            answer = self._script.popleft() if self._script else self._usual
            answer = answer(request) if callable(answer) else answer
            repeated = self.honours_keys and request.key and any(done.key == request.key for done in self.effects)
            if request.method not in ("GET", "HEAD") and answer.status < 300 and not repeated:
                self.effects.append(request)
            self.requests.append(request)
            self._arrived.notify_all()
        if answer.wait_for:
            answer.wait_for.wait(120)
        if self._closed.wait(answer.delay) or answer.hang_up:
            return
        whole = answer.encoded()
        for piece in [bytes([byte]) for byte in whole] if answer.trickle else [whole]:
            write(piece)
            if self._closed.wait(answer.trickle):
                return


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        with suppress(ConnectionError):
            self.server.outside._serve(Received(self.command, self.path, self.headers, body), self.wfile.write)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

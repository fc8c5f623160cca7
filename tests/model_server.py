"""A scripted model on loopback, for tests and benchmarks to reach through the real litellm.

with ModelServer() as server:
    server.script(call("read_document", document="doc:doc_1"), error(429, retry_after=0), complete("All paid."))
    ...  # A connection to "openai/gpt-4o-mini" at server.url, or "anthropic/claude-..." at server.anthropic_url.
    assert len(server.requests) == 3
"""

import json
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from studio.core.budgeter.prices import Usage
from studio.core.budgeter.tokens import tokenizer_for
from tests.model_formats import FORMATS, Said, history_fault, prompt_texts

LONGEST_WAIT = 60
UNCOUNTED = Usage(100, 10)


@dataclass(frozen=True)
class Scripted:
    """One reply. Build it with the functions below and adjust it with `using`."""

    action: str | None = None
    arguments: dict = field(default_factory=dict)
    text: str = ""  # Prose, or the thought that goes with an action.
    raw_arguments: str | None = None  # Sent in place of the arguments' JSON.
    more_calls: tuple = ()  # Further `call(...)`s in the same reply.
    thinking: str = ""
    finish_reason: str | None = None  # In OpenAI's words.
    usage: Usage | tuple | dict | None = None  # A Usage, or the arguments of one.
    no_usage: bool = False
    delay: float = 0
    wait_for: threading.Event | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw_body: str | None = None
    hangs_up: bool = False

    def using(self, **changes):
        return replace(self, **changes)


def call(name, /, **arguments):
    return Scripted(action=name, arguments=arguments)


def complete(answer="done", **more):
    return call("__complete__", answer=answer, **more)


def prose(text):
    return Scripted(text=text)


def error(status, retry_after=None, message=""):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Scripted(status=status, text=message or f"Scripted error {status}", headers=headers)


def hang_up():
    """Reads the request, bills it, and closes the connection without a word."""
    return Scripted(text="lost", hangs_up=True)


class ModelServer:
    """`requests`, `headers` and `paths` list what came, and `bills` the usage of each request that was not refused.

    `count_tokens=False` reports a fixed usage, at no cost in CPU. With `window`, a request whose input and reply cap
    do not fit is refused as providers refuse it. A request beyond the script is answered 400.
    """

    def __init__(self, count_tokens=True, window=None):
        self.count_tokens = count_tokens
        self.window = window
        self.requests, self.headers, self.paths, self.bills = [], [], [], []
        self._replies = deque()
        self._responder = lambda body: error(400, message="The script has no reply left.")
        self._arrival = threading.Condition()
        self._http = _Server(self)
        self.anthropic_url = self.ollama_url = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.anthropic_url}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.stop()

    def script(self, *replies):
        self._replies.extend(replies)
        return self

    def respond_with(self, function):
        """`function(body)` gives the reply whenever the script is empty."""
        self._responder = function
        return self

    def wait_for_requests(self, count, timeout=20):
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, timeout), f"Got {len(self.requests)}"

    @property
    def billed(self):
        return Usage(**{name: sum(getattr(bill, name) for bill in self.bills) for name in Usage.model_fields})

    def answer(self, path, headers, body):
        """The scripted reply to a request, and the JSON that says it."""
        with self._arrival:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(body)
            number = len(self.requests)
            self._arrival.notify_all()
        render = next((render for ending, render in FORMATS.items() if path.endswith(ending)), None)
        reply = (render and self._refusal(body)) or self._next_reply(body)
        if render is None and reply.raw_body is not None:  # Any other provider's format can be written by hand.
            return reply, None
        if render is None:
            reply = error(404, message=f"Nothing is served at {path}")
        if reply.status != 200:
            return reply, {"type": "error", "error": {"type": "api_error", "message": reply.text}}
        said = self._within_cap(_say(reply, body, number), body)
        usage = self._usage(reply, said, body)
        self.bills.append(usage)
        return reply, render(said, None if reply.no_usage else usage, body["model"])

    def _next_reply(self, body):
        try:
            return self._replies.popleft()
        except IndexError:
            return self._responder(body)

    def _refusal(self, body):
        fault = history_fault(body)
        if self.window and (asked := input_tokens(body) + (reply_cap(body) or 0)) > self.window:
            fault = f"This model's maximum context length is {self.window} tokens. However, you requested {asked}."
        return fault and error(400, message=fault)

    def _within_cap(self, said, body):
        cap = reply_cap(body)
        if not self.count_tokens or cap is None or _output_tokens(said, body) <= cap:
            return said
        head = tokenizer_for(body["model"]).head
        calls = [(call_id, name, head(arguments, cap)) for call_id, name, arguments in said.calls[:1]]
        return replace(said, text=head(said.text, cap), calls=calls, finish_reason="length")

    def _usage(self, reply, said, body):
        if isinstance(reply.usage, tuple):
            return Usage(*reply.usage)
        if reply.usage is not None:
            return Usage.model_validate(reply.usage)
        if not self.count_tokens:
            return UNCOUNTED
        written = _output_tokens(said, body)
        return Usage(input_tokens(body), min(written, reply_cap(body) or written))


def reply_cap(body):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return next(filter(None, map(body.get, names)), body.get("options", {}).get("num_predict"))


def input_tokens(body):
    """The request's size as OpenAI would count it: its texts and tools, and four tokens to frame each message."""
    texts = sum(_count(body["model"], text) for text in prompt_texts(body))
    return texts + 4 * len(body.get("messages") or body["input"]) + 3


def _output_tokens(said, body):
    texts = [said.text, said.thinking, *(name + arguments for _, name, arguments in said.calls)]
    return 1 + sum(_count(body["model"], text) for text in texts)


@lru_cache(maxsize=4096)
def _count(model, text):
    return tokenizer_for(model).count(text)


def _say(reply, body, number):
    calls = [
        (f"call_{number}_{index}", one.action, one.raw_arguments or json.dumps(one.arguments))
        for index, one in enumerate([reply, *reply.more_calls])
        if one.action is not None
    ]
    text = reply.text
    if calls and not body.get("tools"):
        _, name, arguments = calls[0]
        text = f'{{"thought": {json.dumps(text)}, "action": {json.dumps(name)}, "action_input": {arguments}}}'
        calls = []
    return Said(text, calls, reply.thinking, reply.finish_reason or ("tool_calls" if calls else "stop"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionResetError
        body = json.loads(sent)
        reply, answer = self.server.model.answer(self.path.partition("?")[0], self.headers, body)
        if reply.wait_for is not None:
            reply.wait_for.wait(LONGEST_WAIT)
        if reply.delay:
            time.sleep(reply.delay)
        if reply.hangs_up:
            self.close_connection = True
            return
        content = (json.dumps(answer) if reply.raw_body is None else reply.raw_body).encode()
        self.send_response_only(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # Tests cancel, time out and kill their callers.
            super().handle()

    def finish(self):
        self.server.connections.discard(self.connection)
        with suppress(ConnectionError):
            super().finish()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.connections = set()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

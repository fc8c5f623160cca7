"""The HTTP under litellm.

litellm resends some refused requests whatever its retry settings say, follows redirects, and loses the difference
between "never sent" and "sent, no answer". All its requests therefore pass through here, where one call is one
request, and where what really happened is written down.
"""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.request import getproxies, proxy_bypass

import httpx

from studio.core.network import MODEL_POLICY, AddressRefused, GuardedTransport, tls_context

CONNECT_SECONDS = 10
LARGEST_ANSWER_BYTES = 16 * 2**20


@dataclass
class Exchange:
    """The one request of a call: its answer, or why there was none."""

    deadline: float
    withheld: Mapping[str, str] = field(repr=False)
    host: str = ""
    response: httpx.Response | None = None
    failure: httpx.HTTPError | None = None


_current: ContextVar[Exchange] = ContextVar("exchange")


@contextmanager
def one_exchange(timeout_seconds: float, withheld: Mapping[str, str]) -> Iterator[Exchange]:
    """`withheld` are secrets, by name, that no request may carry."""
    exchange = Exchange(time.monotonic() + timeout_seconds, withheld)
    token = _current.set(exchange)
    try:
        yield exchange
    finally:
        _current.reset(token)


class _Connections(threading.local):
    """A pool for each thread: a shared one hangs some calls under hundreds of threads."""

    def __init__(self) -> None:
        self.direct = GuardedTransport(MODEL_POLICY)
        proxy = getproxies().get("https")
        self.proxied = httpx.HTTPTransport(proxy=proxy, verify=tls_context()) if proxy else None

    def to(self, url: httpx.URL) -> httpx.HTTPTransport:
        if self.proxied and url.scheme == "https" and not proxy_bypass(url.host):
            return self.proxied
        return self.direct


class _Wire(httpx.BaseTransport):
    def __init__(self) -> None:
        self.connections = _Connections()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        exchange = _current.get(None)
        # litellm asks Ollama to describe a model, sometimes at an address other than the connection's.
        if exchange is None or request.url.path.endswith("/api/show"):
            return httpx.Response(404, json={"error": "not sent"})
        if _is_errand(request):
            return self._send(request, exchange)
        if exchange.host:
            raise httpx.ConnectError("A call makes only one request.")
        exchange.host = request.url.netloc.decode()
        try:
            exchange.response = self._send(request, exchange)
        except httpx.HTTPError as failure:
            exchange.failure = failure
            raise
        if exchange.response.is_redirect:
            raise httpx.ConnectError("Redirects are not followed.")
        return _readable(request, exchange.response)

    def _send(self, request: httpx.Request, exchange: Exchange) -> httpx.Response:
        _refuse_secrets(request, exchange.withheld)
        left = max(exchange.deadline - time.monotonic(), 0.001)
        request.extensions["timeout"] = httpx.Timeout(left, connect=min(left, CONNECT_SECONDS)).as_dict()
        request.headers["Accept-Encoding"] = "identity"
        body = bytearray()
        with closing(self.connections.to(request.url).handle_request(request)) as response:
            for chunk in response.iter_raw():
                body += chunk
                # httpx times each read alone, and some gateways send spaces for as long as the model works.
                if time.monotonic() > exchange.deadline:
                    raise httpx.ReadTimeout("timed out")
                if len(body) > LARGEST_ANSWER_BYTES:
                    raise httpx.ReadError("its answer was too large")
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(body))


def _is_errand(request: httpx.Request) -> bool:
    """Whether this only trades a key for a token or polls for a result, as a few providers require."""
    return request.method == "GET" or "x-www-form-urlencoded" in request.headers.get("Content-Type", "")


def _refuse_secrets(request: httpx.Request, withheld: Mapping[str, str]) -> None:
    """A few providers prefer a token in the environment to the key that they are given."""
    envelope = " ".join([str(request.url), *request.headers.values()])
    for name, secret in withheld.items():
        if secret in envelope:
            raise AddressRefused(f"The call was not made, because it would have carried the server's own {name}.")


def _readable(request: httpx.Request, response: httpx.Response) -> httpx.Response:
    """litellm throws away an Anthropic-format reply that has no usage, as some gateways send."""
    if response.is_success and request.url.path.endswith("/messages") and not response.json().get("usage"):
        return httpx.Response(200, json=response.json() | {"usage": {"input_tokens": 0, "output_tokens": 0}})
    return response


def http_client() -> httpx.Client:
    # Every organization's calls share the client, so it keeps no cookies.
    return httpx.Client(transport=_Wire(), cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])))

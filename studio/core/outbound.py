"""Calls to other systems: guarded, bounded in time and size, and clear about whether anything was sent."""

import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import httpx
from django.conf import settings

from studio.core.network import AddressRefused, GuardedTransport, Policy

LARGEST_ANSWER = 5_000_000
MOST_REDIRECTS = 5
CONNECT_SECONDS = 10
# Headers that depend on where a request goes. It is asked again at each redirect.
Credentials = Callable[[httpx.URL], Mapping[str, str]]


class NotSent(Exception):
    """The server has not acted on the request. The message is a sentence for people."""


class Refused(NotSent):
    """The address is not allowed, so trying again will not help."""


class AnswerLost(Exception):
    """The request may have arrived. `status` is known if the answer broke off after its first lines."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TooLarge(AnswerLost):
    pass


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    credentials: Credentials | None = None,
    seconds: float = 30,
    most_bytes: int = LARGEST_ANSWER,
) -> httpx.Response:
    """The whole answer, whatever its status. Otherwise raises NotSent or AnswerLost."""
    with Exchange(seconds, most_bytes, credentials) as exchange:
        response = exchange.open(method, url, headers or {}, body)
        content = b"".join(exchange.read(response))
    response.headers.pop("Content-Encoding", None)
    return httpx.Response(response.status_code, headers=response.headers, content=content, request=response.request)


def checked_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < port_of(url) < 65536 and b"%" not in url.raw_host
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise ValueError("Give a whole address that starts with https:// or http://.")
    if url.userinfo:
        raise ValueError("Leave the user name and password out of the address. Send them as a secret in a header.")
    return url


def port_of(url: httpx.URL) -> int:
    return url.port if url.port is not None else 443 if url.scheme == "https" else 80


class Exchange:
    """Requests that share one allowance of time and bytes."""

    def __init__(self, seconds: float, most_bytes: int, credentials: Credentials | None = None) -> None:
        self.seconds, self.most_bytes, self.credentials = seconds, most_bytes, credentials
        self._bytes_left = most_bytes
        # A bare transport, unlike a client, reads no proxy from the environment, keeps no cookie and logs no address.
        self._transport = GuardedTransport(Policy(settings.ALLOWED_PRIVATE_HOSTS), time.monotonic() + seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    @property
    def too_late(self) -> str:
        seconds = round(self.seconds)
        return f"The answer did not come within {seconds} second{'s' * (seconds != 1)}."

    def open(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> httpx.Response:
        """An answer whose body is still to be read. Only redirects that keep the method are followed."""
        followed = (301, 302, 303, 307, 308) if method in ("GET", "HEAD") else (307, 308)
        for _ in range(MOST_REDIRECTS + 1):
            request = self._request(method, url, headers, body)
            with self._failures():
                response = self._transport.handle_request(request)
            response.request = request
            if response.status_code not in followed or "Location" not in response.headers:
                return response
            response.close()
            try:
                url = str(request.url.join(response.headers["Location"]))
            except (httpx.InvalidURL, ValueError):
                raise Refused("The server redirected to an address that cannot be read.") from None
        raise Refused(f"The server redirected more than {MOST_REDIRECTS} times.")

    def read(self, response: httpx.Response) -> Iterator[bytes]:
        """httpx would unpack a chunk of any size before it could be counted."""
        packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate")
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        with self._failures(response.status_code):
            for raw in response.iter_raw():
                chunk = unpacker.decompress(raw, self._bytes_left + 1) if packed else raw
                self._bytes_left -= max(len(chunk), len(raw))
                if self._bytes_left < 0:
                    raise TooLarge(f"The answer is larger than {self.most_bytes:,} bytes.", response.status_code)
                yield chunk
            if packed and response.num_bytes_downloaded and (unpacker.unused_data or not unpacker.eof):
                raise zlib.error

    def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> httpx.Request:
        try:
            target = checked_url(url)
        except ValueError as error:
            raise Refused(f"The address cannot be called. {error}") from None
        sent = httpx.Headers({"User-Agent": "process-studio", "Accept-Encoding": "gzip"})
        sent.update(headers)
        sent.update(self.credentials(target) if self.credentials else {})
        timeout = {"connect": CONNECT_SECONDS, "pool": self.seconds}
        return httpx.Request(method, target, headers=sent, content=body, extensions={"timeout": timeout})

    @contextmanager
    def _failures(self, status: int | None = None) -> Iterator[None]:
        """The library's own messages are left out wherever they could quote a header or an answer."""
        try:
            yield
        except AddressRefused as error:
            raise Refused(str(error)) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotSent(f"The server could not be reached: {error}.") from None
        except httpx.LocalProtocolError:
            raise Refused("A header holds characters that cannot be sent.") from None
        except httpx.TimeoutException:
            raise AnswerLost(self.too_late, status) from None
        except (httpx.TransportError, zlib.error):
            raise AnswerLost("The connection broke before the whole answer came.", status) from None

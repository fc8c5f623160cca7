"""Which addresses the studio may call on a user's behalf, checked as each socket opens."""

import socket
import ssl
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, Literal

import httpcore
import httpx

AddressKind = Literal["public", "private", "forbidden"]

# Cloud hosts hand out credentials at these addresses, as they do at link-local ones.
METADATA_SERVICES = [
    ip_network(network)
    for network in ("100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24", "fd00:ec2::/32", "fd20:ce::254/128")
]
THIS_NETWORK = ip_network("0.0.0.0/8")
# IPv4-compatible, IPv4-mapped, IPv4-translated and NAT64 addresses all end in the IPv4 address that they reach.
IPV4_CARRIERS = [ip_network(network) for network in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
TLS_RECORD = 16_384


def classify(address: str) -> AddressKind:
    """Loopback counts as private. Link-local, metadata, multicast and reserved addresses are forbidden."""
    ip = _destination(ip_address(address))
    if ip.is_loopback:
        return "private"
    if ip.is_link_local or ip.is_multicast or ip.is_reserved:
        return "forbidden"
    if any(ip in network for network in (THIS_NETWORK, *METADATA_SERVICES)):
        return "forbidden"
    site_local = isinstance(ip, IPv6Address) and ip.is_site_local
    return "public" if ip.is_global and not site_local else "private"


def _destination(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(ip, IPv4Address) or ip.is_loopback:
        return ip
    if any(ip in network for network in IPV4_CARRIERS):
        return IPv4Address(ip.packed[-4:])
    return ip.teredo[1] if ip.teredo else ip.sixtofour or ip


class AddressRefused(httpx.ConnectError):
    """Nothing was sent, and trying again will not help. The message is a sentence for people."""


@dataclass(frozen=True)
class Policy:
    """Public addresses pass and forbidden ones never do. Private ones pass for the hosts named, or for all."""

    private_hosts: Collection[str] = ()
    any_private: bool = False

    def check(self, host: str, port: int, address: str) -> None:
        kind = classify(address)
        if kind == "forbidden":
            raise AddressRefused(f"{host} is a link-local or reserved address, which the studio never calls.")
        if kind == "private" and not self.any_private and not lists(self.private_hosts, host, port):
            raise AddressRefused(
                f"{host} is on a private network. The operator can allow it in STUDIO_ALLOWED_PRIVATE_HOSTS."
            )


def lists(entries: Iterable[str], host: str, port: int) -> bool:
    """An entry is a host, or `host:port` for one port only."""
    host = host.lower()
    written = f"[{host}]" if ":" in host else host
    return any(entry.strip().lower() in (host, written, f"{written}:{port}") for entry in entries)


MODEL_POLICY = Policy(any_private=True)


class _TimedStream(httpcore.NetworkStream):
    """httpx times each read on its own, so a server that trickles would never run out of time."""

    def __init__(self, stream: httpcore.NetworkStream, deadline: float) -> None:
        self.stream, self.deadline = stream, deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, _time_left(self.deadline, httpcore.ReadTimeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), TLS_RECORD):
            self.stream.write(buffer[start : start + TLS_RECORD], _time_left(self.deadline, httpcore.WriteTimeout))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        left = _time_left(self.deadline, httpcore.ConnectTimeout)
        return _TimedStream(self.stream.start_tls(ssl_context, server_hostname, left), self.deadline)

    def close(self) -> None:
        self.stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)


def _time_left(deadline: float, late: type[Exception]) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise late("timed out")
    return left


class _GuardedBackend(httpcore.SyncBackend):
    def __init__(self, policy: Policy, deadline: float | None) -> None:
        self.policy, self.deadline = policy, deadline

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        """Connects to the very address that was checked, so that a name cannot change its answer in between."""
        *others, last = self._checked_addresses(host, port)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return self._connect(address, port, timeout)
        return self._connect(last, port, timeout)

    def _connect(self, address: str, port: int, timeout: float | None) -> httpcore.NetworkStream:
        if self.deadline is None:
            return super().connect_tcp(address, port, timeout)
        left = _time_left(self.deadline, httpcore.ConnectTimeout)
        return _TimedStream(super().connect_tcp(address, port, min(left, timeout or left)), self.deadline)

    def _checked_addresses(self, host: str, port: int) -> list[str]:
        try:
            found = self._look_up(host, port)
        except (OSError, UnicodeError) as error:
            raise httpcore.ConnectError(f"The name {host} was not found") from error
        addresses = list(dict.fromkeys(str(place[0]) for *_, place in found))
        for address in addresses:
            self.policy.check(host, port, address)
        return addresses

    def _look_up(self, host: str, port: int) -> Sequence[Any]:
        look_up = partial(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        if self.deadline is None:
            return look_up()
        # The system's resolver takes no time limit.
        resolver = ThreadPoolExecutor(1)
        try:
            return resolver.submit(look_up).result(_time_left(self.deadline, httpcore.ConnectTimeout))
        finally:
            resolver.shutdown(wait=False)


class GuardedTransport(httpx.HTTPTransport):
    """Use as `httpx.Client(transport=GuardedTransport(policy))`. A refusal raises AddressRefused.

    Nothing is read or written after `deadline`, a `time.monotonic()` value.
    """

    def __init__(self, policy: Policy, deadline: float | None = None) -> None:
        # httpx has no argument for a network backend, and its transport holds nothing but this pool.
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls_context(), keepalive_expiry=4, network_backend=_GuardedBackend(policy, deadline)
        )


@cache
def tls_context() -> ssl.SSLContext:
    """Shared, since loading the certificates takes longer than most calls."""
    return httpx.create_ssl_context()

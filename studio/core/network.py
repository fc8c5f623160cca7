"""Which addresses the studio may call on a user's behalf, checked as each socket opens."""

import socket
import ssl
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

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
        if kind == "private" and not self.any_private and not self._lists(host, port):
            raise AddressRefused(
                f"{host} is on a private network. The operator can allow it in STUDIO_ALLOWED_PRIVATE_HOSTS."
            )

    def _lists(self, host: str, port: int) -> bool:
        """An entry is a host, or `host:port` to allow one port only."""
        host = host.lower()
        written = f"[{host}]" if ":" in host else host
        return any(entry.strip().lower() in (host, written, f"{written}:{port}") for entry in self.private_hosts)


MODEL_POLICY = Policy(any_private=True)


class _GuardedBackend(httpcore.SyncBackend):
    def __init__(self, policy: Policy) -> None:
        self.policy = policy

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
            try:
                return super().connect_tcp(address, port, timeout, local_address, socket_options)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return super().connect_tcp(last, port, timeout, local_address, socket_options)

    def _checked_addresses(self, host: str, port: int) -> list[str]:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise httpcore.ConnectError(f"The name {host} was not found") from error
        addresses = list(dict.fromkeys(str(place[0]) for *_, place in found))
        for address in addresses:
            self.policy.check(host, port, address)
        return addresses


class GuardedTransport(httpx.HTTPTransport):
    """Use as `httpx.Client(transport=GuardedTransport(policy))`. A refusal raises AddressRefused."""

    def __init__(self, policy: Policy) -> None:
        # httpx has no argument for a network backend, and its transport holds nothing but this pool.
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls_context(), keepalive_expiry=4, network_backend=_GuardedBackend(policy)
        )


@cache
def tls_context() -> ssl.SSLContext:
    """Shared, since loading the certificates takes longer than most calls."""
    return httpx.create_ssl_context()

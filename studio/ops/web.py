"""The web server, and the addresses at which it answers."""

import ipaddress
import socket

import psutil
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

EVERY_ADDRESS = ("0.0.0.0", "::")


def listen(host: str, port: int) -> BaseWSGIServer | MultiSocketServer:
    if not settings.PUBLIC_URL:
        settings.ALLOWED_HOSTS += [name for name in names_of(host) if name not in settings.ALLOWED_HOSTS]
    proxy = {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_count": settings.TRUSTED_PROXY_COUNT,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    try:
        return create_server(
            get_wsgi_application(),
            host=host,
            port=port,
            threads=settings.WEB_THREADS,
            connection_limit=500,
            asyncore_use_poll=True,
            # Large uploads arrive several times faster than with the default of 8 KB.
            recv_bytes=2**18,
            # Unless a trusted proxy says otherwise. A proxy that says nothing would be redirected for ever.
            url_scheme="https" if settings.BEHIND_TLS else "http",
            **(proxy if settings.TRUSTED_PROXY else {}),
        )
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from error


def names_of(host: str) -> list[str]:
    """What people may type to reach a server that listens on this host."""
    if host not in EVERY_ADDRESS:
        return [_in_an_address(host)]
    own = [each for card in psutil.net_if_addrs().values() for each in card]
    numbers = [each.address for each in own if each.family in (socket.AF_INET, socket.AF_INET6)]
    return [socket.gethostname().lower(), *(_in_an_address(each) for each in [host, *numbers] if "%" not in each)]


def address_of(host: str, port: int) -> str:
    return settings.PUBLIC_URL or f"http://{'127.0.0.1' if host in EVERY_ADDRESS else _in_an_address(host)}:{port}"


def advice(host: str) -> list[str]:
    if settings.BEHIND_TLS and not settings.TRUSTED_PROXY:
        return ["Set STUDIO_TRUSTED_PROXY to the proxy's address, or sign-in limits count everybody as one client."]
    if settings.PUBLIC_URL or _is_loopback(host):
        return []
    return [
        f"It answers to {', '.join(settings.ALLOWED_HOSTS)}. For another name, set STUDIO_PUBLIC_URL.",
        "Passwords cross the network unencrypted until a proxy adds TLS and STUDIO_PUBLIC_URL starts with https://.",
    ]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _in_an_address(host: str) -> str:
    return f"[{host}]" if ":" in host else host

from typing import Any
from weakref import WeakSet

from django.apps import AppConfig
from django.db.backends.signals import connection_created

_configured: WeakSet[Any] = WeakSet()


class TablesConfig(AppConfig):
    name = "tables"

    def ready(self) -> None:
        connection_created.connect(_without_jit)


def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates the test for a row's visibility, and would spend 200 ms compiling a look-up by key."""
    # The signal comes each time that the pool lends a connection.
    if connection.vendor == "postgresql" and connection.connection not in _configured:
        connection.connection.execute("SET jit = off")
        _configured.add(connection.connection)

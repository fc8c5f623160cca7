"""What a long-lived process asks of its PostgreSQL connections."""

from typing import Any
from weakref import WeakSet

import psycopg
from django.conf import settings
from django.db.backends.signals import connection_created

_guarded: WeakSet[Any] = WeakSet()


def guard_connections() -> None:
    connection_created.connect(_guard)


def _guard(connection: Any, **_: Any) -> None:
    if connection.vendor != "postgresql" or connection.connection in _guarded:
        return
    # A process that froze or lost its network in a transaction would otherwise keep its row locks for hours.
    milliseconds = int(max(2 * settings.LEASE_SECONDS, 20) * 1000)
    connection.connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
    _guarded.add(connection.connection)
    pool = connection.pool

    def check(lent: psycopg.Connection[Any]) -> None:
        """After a restart all are dead, and the pool would find that out one by one, with ever longer pauses."""
        try:
            pool.check_connection(lent)
        except psycopg.Error:
            pool.check()
            raise

    # Django passes a check of its own, and has no setting for another.
    pool._check = check

"""What a long-lived process asks of its PostgreSQL connections."""

import math
import select
import time
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.conf import settings
from django.db.backends.signals import connection_created

TRUSTED_SECONDS = 1
_last_checked: WeakKeyDictionary[Any, float] = WeakKeyDictionary()


def guard_connections() -> None:
    connection_created.connect(_guard)


def _guard(connection: Any, **_: Any) -> None:
    if not (pool := getattr(connection, "pool", None)) or connection.connection in _last_checked:
        return
    # A process that froze or lost its network in a transaction would otherwise keep its row locks for hours.
    milliseconds = int(max(2 * settings.LEASE_SECONDS, 20) * 1000)
    connection.connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
    _last_checked[connection.connection] = time.monotonic()

    def check(lent: psycopg.Connection[Any]) -> None:
        """After a restart all are dead, and the pool would find that out one by one, with ever longer pauses."""
        if not _is_doubtful(lent):
            return
        try:
            pool.check_connection(lent)
            if lent in _last_checked:
                _last_checked[lent] = time.monotonic()
        except psycopg.Error:
            pool.check()
            raise

    # Django passes a check of its own, and has no setting for another.
    pool._check = check


def _is_doubtful(lent: psycopg.Connection[Any]) -> bool:
    """A server that hangs up leaves something to read. Only a lost network needs a round trip to be noticed."""
    if lent.closed or time.monotonic() - _last_checked.get(lent, -math.inf) > TRUSTED_SECONDS:
        return True
    socket = select.poll()
    socket.register(lent, select.POLLIN)
    return bool(socket.poll(0))

"""One thread keeps every lease of this process alive."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Iterator

from django.conf import settings
from django.db import Error, connection

from studio.core.jobs.lease import Lease, lease_end, one_writer, release_connection

logger = logging.getLogger(__name__)
_held: set[Lease] = set()


@contextlib.contextmanager
def kept_alive(lease: Lease) -> Iterator[None]:
    _start()
    _held.add(lease)
    try:
        yield
    finally:
        _held.discard(lease)


@functools.cache
def _start() -> None:
    threading.Thread(target=_beat, name="heartbeat", daemon=True).start()


def _beat() -> None:
    while True:
        time.sleep(settings.LEASE_SECONDS / 3)
        try:
            for lease in _held.copy():
                with one_writer():
                    lease.held().update(lease_until=lease_end())
            release_connection()
        except Error as error:
            logger.warning("Could not renew leases: %s", error)
            connection.close()

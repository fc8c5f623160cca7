"""One thread keeps every lease of this process alive."""

import contextlib
import functools
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, Q

from studio.core.jobs.lease import Lease, lease_end, one_writer, release_connection
from studio.core.jobs.models import Job

logger = logging.getLogger(__name__)
# Among this many jobs the heartbeat keeps its database connection, so as not to queue for one behind them.
CROWD = 10
_held: set[Lease] = set()


@contextlib.contextmanager
def kept_alive(lease: Lease) -> Iterator[None]:
    _start()
    _held.add(lease)
    try:
        yield
    finally:
        _held.discard(lease)


def renew() -> None:
    _change_all(lease_until=lease_end())


def hand_back() -> None:
    """Ends the leases now, as a crash would have in time."""
    _change_all(lease_until=lease_end(-1), epoch=F("epoch") + 1)


@functools.cache
def _start() -> None:
    threading.Thread(target=_beat, name="heartbeat", daemon=True).start()


def _beat() -> None:
    while True:
        time.sleep(settings.LEASE_SECONDS / 4)
        renew()
        if len(_held) < CROWD:
            release_connection()


def _change_all(**fields: Any) -> None:
    keys: dict[type[Job], dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for lease in _held.copy():
        keys[lease.model][lease.epoch].append(lease.pk)
    try:
        for model, by_epoch in keys.items():
            ours = Q(*(Q(epoch=epoch, pk__in=pks) for epoch, pks in by_epoch.items()), _connector=Q.OR)
            # Waiting for one locked row would let every other lease lapse. A commit renews its own.
            free = model.objects.filter(ours, lease_until__isnull=False).select_for_update(
                skip_locked=True, no_key=True
            )
            with one_writer(), transaction.atomic():
                model.objects.filter(pk__in=free.values("pk")).update(**fields)
    except Exception as error:
        logger.warning("Could not reach the leases: %s", error)
        connection.close()

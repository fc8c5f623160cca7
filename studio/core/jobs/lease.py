"""One writer: a claim raises the job's epoch, and every later write checks it."""

import contextlib
import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Now
from django.utils import timezone

from studio.core.batches import Batch
from studio.core.jobs.models import Job
from studio.core.statements import NOT_NULL, NoLaterThan, update, update_or_raise, updated

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
COMMIT_ATTEMPTS = 8
MOST_CRASHES = 5
SCATTER_LEASES = 3
# SQLite makes a blocked writer sleep and poll; queueing on a lock hands over at once.
_sqlite_writer = threading.RLock()
# Set once this process has been told to stop.
draining = threading.Event()


class LeaseLost(BaseException):
    """Another worker owns the job now. Not an Exception, so that no catch-all carries on past it."""


class Postponed(BaseException):
    """The job goes back to the queue as it was at its last commit."""


def lease_end(seconds: float | None = None) -> Any:
    """By the database's clock, so that machines need not agree on the time. SQLite has only one machine."""
    now = timezone.now() if connection.vendor == "sqlite" else Now()
    return now + timedelta(seconds=settings.LEASE_SECONDS if seconds is None else seconds)


def claimable(now: datetime) -> Q:
    return Q(lease_until=None, due_at__lte=now) | _lapsed()


def _lapsed() -> Q:
    return Q(lease_until__lt=lease_end(0))


def release_connection() -> None:
    """Hands a pooled connection back before a long wait."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def one_writer() -> contextlib.AbstractContextManager[Any]:
    # Inside a transaction this thread is the writer already, and waiting for the lock would deadlock.
    return (
        _sqlite_writer if connection.vendor == "sqlite" and not connection.in_atomic_block else contextlib.nullcontext()
    )


def _renewal() -> dict[str, Any]:
    return {"lease_until": timedelta(seconds=settings.LEASE_SECONDS)}


def _take(model: type[Job], pk: Any, early: bool) -> Job | None:
    due = {"pk": pk, "lease_until": None, "due_at": NOT_NULL if early else NoLaterThan(timezone.now())}
    return updated(model, due, _renewal() | {"due_at": None}, epoch=1)


def _free_if_lapsed(model: type[Job], pk: Any) -> bool:
    """Jobs that crash with one worker lapse together, and would crash together again. So a repeat comes back apart."""
    now = timezone.now()
    apart = now + timedelta(seconds=random.uniform(0, SCATTER_LEASES * settings.LEASE_SECONDS))
    due = Case(When(crashes__range=(1, MOST_CRASHES - 2), then=Value(apart)), default=Value(now))
    lapsed = model.objects.filter(_lapsed(), pk=pk)
    return bool(lapsed.update(due_at=due, lease_until=None, epoch=F("epoch") + 1, crashes=F("crashes") + 1))


@dataclass(frozen=True)
class Lease:
    model: type[Job]
    pk: Any
    epoch: int
    outer_pk: Any = None

    @staticmethod
    def claim(model: type[Job], pk: Any, *, early: bool = False) -> "tuple[Job, Lease] | None":
        with one_writer():
            job = _take(model, pk, early)
            if not job and not early and _free_if_lapsed(model, pk):
                job = _take(model, pk, early)
        return (job, Lease(model, job.pk, job.epoch, job.outer_pk)) if job else None

    @property
    def _while_ours(self) -> dict[str, Any]:
        return {"pk": self.pk, "epoch": self.epoch, "lease_until": NOT_NULL}

    def commit(self, write: Callable[[], Result], *, progress: bool = True, **fields: Any) -> Result:
        """Runs `write` in one transaction, holding the job's row and setting `fields` on it.

        A busy or restarting database makes it run again, so it must build on what it reads from the database,
        or on values that it leaves unchanged.
        """
        fields |= _renewal()
        if progress:
            fields["crashes"] = 0
        attempt = 1
        while True:
            batch = Batch()
            try:
                with one_writer(), batch.atomic():
                    # A stale worker's first writes run before it learns that, so it too must take this lock first.
                    self.model.lock(self.outer_pk or self.pk)
                    update_or_raise(LeaseLost, self.model, self._while_ours, fields)
                    return write()
            except (OperationalError, InterfaceError) as error:
                # A failed COMMIT may have landed. Only a fresh claim, which reads the job again, can tell.
                if batch.may_have_committed or attempt == COMMIT_ATTEMPTS or connection.in_atomic_block:
                    raise
                logger.warning("Retrying a commit for %s: %s", self.pk, error)
                connection.close()
                time.sleep(0.05 * 2**attempt)
                attempt += 1

    def release(self, come_back: datetime | None, **fields: Any) -> None:
        if come_back:
            # A wake that arrived during the work set `due_at`, and must not be forgotten.
            fields["due_at"] = NoLaterThan(come_back)
        with one_writer():
            update(self.model, self._while_ours, {"lease_until": None, **fields})

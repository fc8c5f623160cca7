"""Waking a job and advancing it."""

import logging
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from studio.core import logs
from studio.core.jobs.heartbeat import kept_alive
from studio.core.jobs.lease import MOST_CRASHES, Lease, LeaseLost, Postponed
from studio.core.jobs.models import Job
from studio.core.jobs.nudges import nudge
from studio.core.outages import outage_behind
from studio.core.statements import NoLaterThan, update

logger = logging.getLogger(__name__)
FIRST_PAUSE_SECONDS = 0.5
# Five tries then span a minute, which is time for storage to restart.
FIRST_OUTAGE_PAUSE_SECONDS = 4
CRASHED = f"The worker stopped {MOST_CRASHES} times in a row on this. The server's log has the cause."


def wake(model: type[Job], pk: Any) -> None:
    """Makes the job due. Call it in the transaction that gave it something to do."""
    update(model, {"pk": pk}, {"due_at": NoLaterThan(timezone.now())})
    transaction.on_commit(nudge)


def advance(model: type[Job], pk: Any, *, reraise: bool = False, early: bool = False) -> None:
    """Claims the job if it is due, or with `early` if it will be, and works on it in this thread."""
    claim = Lease.claim(model, pk, early=early)
    if claim is None:
        return
    job, lease = claim
    try:
        with logs.about(**{f"{model.__name__.lower()}_id": pk}), kept_alive(lease):
            _work_on(job, lease, reraise)
    except LeaseLost:
        return


def _work_on(job: Job, lease: Lease, reraise: bool) -> None:
    if job.crashes >= MOST_CRASHES:
        return _give_up(job, lease, CRASHED)
    try:
        come_back = job.advance(lease)
    except Postponed:
        come_back = timezone.now()
    except Exception as error:
        if reraise:
            raise
        logger.exception("%s %s crashed", type(job).__name__, job.pk)
        return _count_crash(lease, outage_behind(error))
    return lease.release(come_back)


def _count_crash(lease: Lease, outage: str | None) -> None:
    if not connection.in_atomic_block:
        connection.close()
    # Read again, since what the crashed attempt left in memory may not be what was committed.
    job = lease.commit(lambda: lease.model.objects.get(pk=lease.pk), progress=False)
    if job.crashes + 1 >= MOST_CRASHES:
        return _give_up(job, lease, outage or CRASHED)
    pause = (FIRST_OUTAGE_PAUSE_SECONDS if outage else FIRST_PAUSE_SECONDS) * 2**job.crashes
    return lease.release(timezone.now() + timedelta(seconds=pause), crashes=job.crashes + 1)


def _give_up(job: Job, lease: Lease, reason: str) -> None:
    lease.commit(lambda: job.give_up(reason))
    lease.release(None)

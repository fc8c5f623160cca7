"""Waking a job and advancing it. A message only says "advance job N": losing or repeating one changes nothing."""

import logging
from datetime import timedelta
from typing import Any

from celery import shared_task
from django.apps import apps
from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce, Least
from django.utils import timezone
from kombu.exceptions import KombuError

from studio.core.jobs.heartbeat import kept_alive
from studio.core.jobs.lease import Lease, LeaseLost, release_connection
from studio.core.jobs.models import Job

logger = logging.getLogger(__name__)
MOST_CRASHES = 5


def wake(model: type[Job], pk: Any) -> None:
    """Makes the job due. Call it in the transaction that gave it something to do."""
    now = Value(timezone.now())
    model.objects.filter(pk=pk).update(due_at=Least(Coalesce("due_at", now), now))
    transaction.on_commit(lambda: send(model, pk))


def send(model: type[Job], pk: Any) -> None:
    try:
        advance_task.delay(model._meta.label, pk)
    except KombuError as error:
        logger.warning("The broker took no message for %s; the sweeper will send it again: %s", pk, error)


@shared_task(name="advance")  # type: ignore[untyped-decorator]
def advance_task(label: str, pk: Any) -> None:
    try:
        advance(apps.get_model(label), pk)
    finally:
        release_connection()


def advance(model: type[Job], pk: Any, *, reraise: bool = False) -> None:
    """Claims the job if it is due, and works on it in this thread."""
    claim = Lease.claim(model, pk)
    if claim is None:
        return
    job, lease = claim
    try:
        with kept_alive(lease):
            if job.crashes >= MOST_CRASHES:
                reason = f"The worker stopped {MOST_CRASHES} times in a row on this. The server's log has the cause."
                lease.commit(lambda: job.give_up(reason))
                lease.release(None)
            else:
                lease.release(job.advance(lease))
    except LeaseLost:
        return
    except Exception:
        if reraise:
            raise
        logger.exception("%s %s crashed", model.__name__, pk)
        retry_at = timezone.now() + timedelta(seconds=2**job.crashes / 2)
        lease.held().update(lease_until=None, due_at=retry_at, crashes=F("crashes") + 1)
    if model.objects.filter(pk=pk, due_at__lte=timezone.now()).exists():
        send(model, pk)

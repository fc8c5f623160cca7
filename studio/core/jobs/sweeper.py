"""Sends again whatever is due or has lost its worker. Timers are columns, so this is also the clock."""

import logging
import time
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from studio.core.jobs.dispatch import send
from studio.core.jobs.lease import claimable, release_connection
from studio.core.jobs.models import Job

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 0.25
BATCH = 200


def job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]


def owed() -> list[tuple[type[Job], Any, int]]:
    """The oldest jobs of each kind that a worker could claim now, with their epochs."""
    now = timezone.now()
    return [
        (model, pk, epoch)
        for model in job_models()
        for pk, epoch in model.objects.filter(claimable(now)).order_by("due_at").values_list("pk", "epoch")[:BATCH]
    ]


def sweep_forever() -> None:
    sent: dict[tuple[type[Job], Any, int], float] = {}
    while True:
        try:
            # A job that merely waits its turn is sent once a lease, so that a backlog does not flood the broker.
            now = time.monotonic()
            sent = {job: at for job, at in sent.items() if now - at < settings.LEASE_SECONDS}
            for job in owed():
                if job not in sent:
                    sent[job] = now
                    send(job[0], job[1])
            release_connection()
        except Error as error:
            logger.warning("Could not sweep: %s", error)
            connection.close()
        time.sleep(SWEEP_SECONDS)

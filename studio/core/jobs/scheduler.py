"""Choosing the jobs of this process, and handing each to its Celery worker."""

import logging
import threading
import time
from collections.abc import Callable
from weakref import WeakValueDictionary

from celery import shared_task
from django.db import Error, connection

from studio.core.jobs import heartbeat, nudges, pool, workforce
from studio.core.jobs.dispatch import advance
from studio.core.jobs.fairness import Shares
from studio.core.jobs.lease import draining, release_connection
from studio.core.jobs.sweeper import Lane, Owed, job_models, owed

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 0.25
REST_AFTER_FAILURE = 1
_schedulers: "WeakValueDictionary[int, Scheduler]" = WeakValueDictionary()


class Scheduler:
    """A job is claimed only when a thread is free for it, so a backlog stays in the database, open to every worker."""

    def __init__(self, threads: int) -> None:
        self.shares = Shares(threads)
        self.running: set[Owed] = set()
        self._sweeper = threading.Thread(target=self._sweep_until_draining, name="sweeper", daemon=True)

    def start(self) -> None:
        _schedulers[id(self)] = self
        workforce.start()
        nudges.listening.set()
        self._sweeper.start()

    def drain(self, seconds: float) -> None:
        """Lets each job finish the step that it is in, and hands back the leases of any that cannot in time."""
        deadline = time.monotonic() + seconds
        draining.set()
        nudges.listening.clear()
        nudges.arrived.set()
        try:
            self._sweeper.join(seconds)
            while self.running and time.monotonic() < deadline:
                time.sleep(0.02)
        finally:
            heartbeat.hand_back()

    def _sweep_until_draining(self) -> None:
        # It keeps its database connection, so as not to queue for one behind the jobs.
        while not draining.is_set():
            nudges.arrived.clear()
            if len(self.running) < self.shares.threads:
                _surviving_the_database(self._sweep)
            nudges.arrived.wait(SWEEP_SECONDS)
        connection.close()

    def _sweep(self) -> None:
        # Taken first, or a job that ends meanwhile would seem to be still waiting.
        running, started = self.running.copy(), time.monotonic()
        found = owed(self.shares.threads)
        took = time.monotonic() - started
        for job in self.shares.choose(found, running):
            self.running.add(job)
            workforce.send(advance_task.name, id(self), job_models().index(job.model), job.pk, *job.lane[:2])
        if len(found) >= self.shares.threads:
            # A long backlog takes time to read, which must not crowd out the work itself.
            time.sleep(min(4 * took, SWEEP_SECONDS))


@shared_task(name="advance")  # type: ignore[untyped-decorator]
def advance_task(chosen_by: int, kind: int, pk: str, org: int, case: int) -> None:
    scheduler, model = _schedulers[chosen_by], job_models()[kind]
    job = Owed(model, pk, Lane(org, case, model))
    pool.lane.set(job.lane)
    if not draining.is_set():
        _surviving_the_database(lambda: _advance(job))
    scheduler.running.discard(job)
    nudges.arrived.set()


def _advance(job: Owed) -> None:
    advance(job.model, job.pk)
    release_connection()


def _surviving_the_database(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        logger.warning("Work is held up: %s", error, exc_info=not isinstance(error, Error))
        connection.close()
        time.sleep(REST_AFTER_FAILURE)

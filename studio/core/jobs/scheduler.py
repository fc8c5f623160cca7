"""A worker's threads, and the one that hands them jobs."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from django.db import Error, connection

from studio.core.jobs import heartbeat, nudges, pool
from studio.core.jobs.dispatch import advance
from studio.core.jobs.fairness import Shares
from studio.core.jobs.lease import draining, release_connection
from studio.core.jobs.sweeper import Owed, owed

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 0.25
REST_AFTER_FAILURE = 1


class Scheduler:
    """A job is claimed only when a thread is free for it, so a backlog stays in the database, open to every worker."""

    def __init__(self, threads: int) -> None:
        self.shares = Shares(threads)
        self.running: set[Owed] = set()
        self._chosen: queue.SimpleQueue[Owed | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._sweeper = threading.Thread(target=self._sweep_until_draining, name="sweeper", daemon=True)

    def start(self) -> None:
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
            for _ in self._threads:
                self._chosen.put(None)
            for thread in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))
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
            self._chosen.put(job)
            if len(self._threads) < len(self.running):
                self._threads.append(threading.Thread(target=self._work, name="job", daemon=True))
                self._threads[-1].start()
        if len(found) >= self.shares.threads:
            # A long backlog takes time to read, which must not crowd out the work itself.
            time.sleep(min(4 * took, SWEEP_SECONDS))

    def _work(self) -> None:
        while job := self._chosen.get():
            pool.lane.set(job.lane)
            if not draining.is_set():
                _surviving_the_database(lambda: _advance(job))
            self.running.discard(job)
            nudges.arrived.set()
        connection.close()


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

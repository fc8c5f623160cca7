"""The working half of the studio, and how a process stops."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

from django.conf import settings
from django.db import connection

from runs.llm import client
from studio.celery import app
from studio.core.jobs import nudges, pool
from studio.core.jobs.scheduler import Scheduler

OPEN_FILES = 10_000


@contextlib.contextmanager
def working(say: Callable[[str], object]) -> Iterator[None]:
    """Works on jobs for as long as the block lasts, and then drains."""
    _allow_open_files()
    scheduler = Scheduler(settings.WORKER_THREADS)
    scheduler.start()
    for task in (pool.warm_up, client.warm_up, _take_nudges):
        threading.Thread(target=task, name=task.__name__, daemon=True).start()
    try:
        yield
    finally:
        if count := len(scheduler.running):
            say(f"Finishing the steps in flight ({count}). Press Ctrl-C to stop at once; nothing is lost either way.")
            sys.stdout.flush()
        with contextlib.suppress(KeyboardInterrupt):
            scheduler.drain(settings.DRAIN_SECONDS)
        if scheduler.running:
            # Their leases are handed back, and an ordinary exit would wait for their threads.
            os._exit(0)


def wait_until_stopped(say: Callable[[str], object], ready: str) -> None:
    """Says `ready`, and returns at SIGTERM or Ctrl-C. A second one raises KeyboardInterrupt."""
    connection.close()
    with contextlib.suppress(KeyboardInterrupt):
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        say(ready)
        sys.stdout.flush()
        while True:
            # A signal that lands on another thread is handled only when this one wakes.
            time.sleep(0.5)


def _take_nudges() -> None:
    if nudges.has_broker():
        app.WorkController(pool="solo", concurrency=1, prefetch_multiplier=0, **nudges.QUIETLY).start()


def _allow_open_files() -> None:
    """Each thread has a database file and a socket open, and some systems start a process with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, OPEN_FILES) if hard > 0 else OPEN_FILES, hard))

"""The working half of the studio: Celery's threads and the sweeper."""

import threading

from django.conf import settings

from runs.llm import client
from studio.celery import app
from studio.core.jobs import pool
from studio.core.jobs.sweeper import sweep_forever


def start_worker() -> None:
    worker = app.WorkController(
        pool="threads",
        concurrency=settings.WORKER_THREADS,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    for task in (worker.start, sweep_forever, pool.warm_up, client.warm_up):
        threading.Thread(target=task, name=task.__name__, daemon=True).start()

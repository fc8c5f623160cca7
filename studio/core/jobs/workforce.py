"""The threaded Celery worker in which this process advances its jobs.

Its queue is in memory even beside a broker. A job is sent only once this process has a thread for it, so a message that
another machine could take, or a broker could lose, would add nothing.
"""

import functools
import threading
from typing import Any

from celery import Celery
from django.conf import settings

from studio.core.jobs.nudges import QUIETLY


@functools.cache
def start() -> Any:
    app = Celery("jobs", set_as_current=False, fixups=[])
    app.conf.update(
        # Celery lets CELERY_BROKER_URL overrule `broker_url`, but not these.
        broker_read_url="memory://localhost/",
        broker_write_url="memory://localhost/",
        broker_transport_options={"polling_interval": 0.005},
        task_default_queue="jobs",
        worker_enable_remote_control=False,
    )
    # The in-memory transport notices a freed slot only every two seconds, so it must never wait for one.
    worker = app.WorkController(pool="threads", concurrency=settings.WORKER_THREADS, prefetch_multiplier=0, **QUIETLY)
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
    return app


def send(task: str, *arguments: Any) -> None:
    start().send_task(task, arguments, ignore_result=True)

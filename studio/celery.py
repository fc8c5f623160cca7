"""Celery only carries nudges. What is owed, and to whom, is in the database."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studio.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

EMBEDDED = settings.CELERY_BROKER_URL.startswith("memory://")

app = Celery("studio", broker=settings.CELERY_BROKER_URL, include=["studio.core.jobs.dispatch"], fixups=[])
app.conf.update(
    task_default_queue=settings.QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    broker_transport_options={"polling_interval": 0.01} if EMBEDDED else {},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    # The in-memory transport notices a freed slot only every two seconds, so it must never wait for one.
    worker_prefetch_multiplier=0 if EMBEDDED else 1,
)
app.set_default()

"""The broker carries nudges between processes. What is owed, and to whom, is in the database."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studio.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("studio", broker=settings.CELERY_BROKER_URL, include=["studio.core.jobs.nudges"], fixups=[])
app.conf.update(
    task_default_queue=settings.QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
)
app.set_default()

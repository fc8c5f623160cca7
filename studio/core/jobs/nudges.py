"""Saying that work exists. A nudge names no job, so losing or repeating one changes nothing but the delay."""

import functools
import logging
import threading
import time

from celery import shared_task
from django.conf import settings

logger = logging.getLogger(__name__)
REST_AFTER_FAILURE = 5
# Celery's workers need not hear from one another.
QUIETLY = dict.fromkeys(("without_heartbeat", "without_mingle", "without_gossip"), True)
# Set once this process has a scheduler of its own.
listening = threading.Event()
arrived = threading.Event()
_unsent = threading.Event()


def has_broker() -> bool:
    return not settings.CELERY_BROKER_URL.startswith("memory://")


def nudge() -> None:
    """Never waits and never fails, whatever has become of the broker."""
    if listening.is_set():
        arrived.set()
    elif has_broker():
        _start_sender()
        _unsent.set()


@shared_task(name="nudge")  # type: ignore[untyped-decorator]
def nudge_task() -> None:
    arrived.set()


@functools.cache
def _start_sender() -> None:
    threading.Thread(target=_send_forever, name="nudges", daemon=True).start()


def _send_forever() -> None:
    while _unsent.wait():
        _unsent.clear()
        try:
            nudge_task.delay()
        except Exception as error:
            logger.warning("The broker took no message. Workers find the work by themselves: %s", error)
            time.sleep(REST_AFTER_FAILURE)

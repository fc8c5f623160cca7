"""Clearing what piles up on each machine's own disk, and the sessions that have expired."""

import contextlib
import logging
import shutil
import threading
import time
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection

logger = logging.getLogger(__name__)
HOUR = 3600


def start_housekeeping() -> None:
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def prune_scratch() -> None:
    """Work removes its own folder, unless its process is killed. Only age tells, as processes share the place."""
    oldest = time.time() - _longest_use()
    for folder in (settings.DATA_DIR / "scratch").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if folder.stat().st_mtime < oldest:
                shutil.rmtree(folder, ignore_errors=True)


def prune_cache() -> None:
    """Copies of stored files go after a day unused or, past the size limit, as soon as nothing can be using them."""
    copies: list[tuple[float, int, Path]] = []
    for path in list((settings.DATA_DIR / "cache").rglob("*")):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            if path.is_file():
                copies.append((time.time() - status.st_mtime, status.st_size, path))
            elif status.st_mtime < time.time() - 24 * HOUR and not any(path.iterdir()):
                path.rmdir()
    total = 0
    for idle, size, path in sorted(copies):
        total += size
        if idle > _longest_use() and (idle > 24 * HOUR or total > settings.CACHE_MB * 2**20):
            path.unlink(missing_ok=True)


def _longest_use() -> int:
    return max(2 * HOUR, 12 * int(settings.HEAVY_SECONDS))


def _keep_house() -> None:
    while True:
        for chore in (prune_scratch, prune_cache, SessionStore.clear_expired):
            try:
                chore()
            except Exception as error:
                logger.warning("Could not finish %s: %s", chore.__name__, error)
        connection.close()
        time.sleep(HOUR / 4)

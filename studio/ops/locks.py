"""Locks that hold across a whole installation, and are let go if their process dies."""

import contextlib
import sqlite3
import time
import zlib
from collections.abc import Iterator

from django.db import connection

# Migrating, and recording the installation's keys.
STARTING = "starting"
# Reading every stored file for a backup, and removing stored files.
FILES = "files"


@contextlib.contextmanager
def held(name: str) -> Iterator[None]:
    # Polled, because a waiting statement would hold up a migration that builds an index concurrently.
    while True:
        with if_free(name) as taken:
            if taken:
                yield
                return
        time.sleep(0.1)


def if_free(name: str) -> contextlib.AbstractContextManager[bool]:
    return _file_lock(name) if connection.vendor == "sqlite" else _advisory_lock(name)


@contextlib.contextmanager
def _file_lock(name: str) -> Iterator[bool]:
    """An empty SQLite database is a file lock that works on every system."""
    with contextlib.closing(sqlite3.connect(f"{connection.settings_dict['NAME']}-{name}", timeout=0)) as lock:
        try:
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(str(error)) from error
        yield lock.in_transaction


@contextlib.contextmanager
def _advisory_lock(name: str) -> Iterator[bool]:
    """It belongs to this thread's connection, which must stay open meanwhile."""
    taken = _ask("pg_try_advisory_lock", name)
    try:
        yield taken
    finally:
        if taken:
            _ask("pg_advisory_unlock", name)


def _ask(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [zlib.crc32(f"studio {name}".encode())])
        return bool(cursor.fetchone()[0])

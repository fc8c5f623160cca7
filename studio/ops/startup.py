"""What a process does before it works. Any number of them may start at the same moment."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator

from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from studio.ops import identity

LOCK_NUMBER = 0x53747564696F
STORAGE_ERRORS = (OSError, BotoCoreError, ClientError)


@contextlib.contextmanager
def one_at_a_time() -> Iterator[None]:
    """Held across the whole installation, and let go if the process dies."""
    if connection.vendor == "sqlite":
        # An empty database is a file lock that works on every system.
        path = f"{connection.settings_dict['NAME']}-starting"
        with contextlib.closing(sqlite3.connect(path, timeout=24 * 3600)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
        return
    # Polled, because a waiting statement would hold up a migration that builds an index concurrently.
    while not _advisory("pg_try_advisory_lock"):
        time.sleep(0.1)
    try:
        yield
    finally:
        _advisory("pg_advisory_unlock")


def _advisory(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [LOCK_NUMBER])
        return bool(cursor.fetchone()[0])


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    apps = {app for app, _name in loader.disk_migrations}
    replaced = {key for migration in loader.disk_migrations.values() for key in migration.replaces}
    known = loader.disk_migrations.keys() | replaced
    if unknown := sorted(key for key in loader.applied_migrations if key[0] in apps and key not in known):
        raise CommandError(f"A newer release has changed the database ({'.'.join(unknown[0])}). Upgrade this one.")
    return not executor.migration_plan(loader.graph.leaf_nodes())


def migrate() -> None:
    with explained():
        with one_at_a_time():
            migrated = is_migrated()
        if not migrated:
            call_command("migrate", verbosity=0, skip_checks=True)


def wait_for_migrations(say: Callable[[str], object]) -> None:
    said = ""
    while reason := _reason_to_wait():
        if reason != said:
            say(said := reason)
        connection.close()
        time.sleep(0.5)


def _reason_to_wait() -> str:
    try:
        with one_at_a_time():
            return "" if is_migrated() else "Waiting for `serve` or `migrate` to bring the database up to date."
    except OperationalError:
        return "Waiting for the database of DATABASE_URL to answer."


def join_installation() -> None:
    """Refuses now what would otherwise fail later, on a secret or a file that another process wrote."""
    with explained(), one_at_a_time():
        if problems := identity.key_problems() + identity.storage_problems():
            raise CommandError("\n".join(problems))
        identity.record()


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise CommandError(f"Cannot use the database. Check DATABASE_URL. {error}") from error
    except STORAGE_ERRORS as error:
        place = f"the bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else settings.DATA_DIR
        raise CommandError(f"Cannot use the files in {place}. {error}") from error

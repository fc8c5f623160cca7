"""What a process does before it works. Any number of them may start at the same moment."""

import contextlib
import time
from collections.abc import Callable, Iterator

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from studio.core.errors import sentence
from studio.core.orgs.models.orgs import environment_context_settings
from studio.core.outages import outage_behind
from studio.ops import identity, locks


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
        with locks.held(locks.STARTING):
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
        with locks.held(locks.STARTING):
            return "" if is_migrated() else "Waiting for `serve` or `migrate` to bring the database up to date."
    except OperationalError:
        return "Waiting for the database of DATABASE_URL to answer."


def join_installation() -> None:
    """Refuses now what would otherwise fail later, on a secret or a file that another process wrote."""
    _check_context_settings()
    with explained(), locks.held(locks.STARTING):
        if problems := identity.key_problems() + identity.storage_problems():
            raise CommandError("\n".join(problems))
        identity.record()


def _check_context_settings() -> None:
    try:
        environment_context_settings()
    except ValueError as error:
        variables = "STUDIO_CONTEXT_OUTPUT_RESERVE and STUDIO_CONTEXT_THRESHOLD"
        raise CommandError(f"Check {variables}. {sentence(error)}") from None


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise CommandError(f"Cannot use the database. Check DATABASE_URL. {error}") from error
    except Exception as error:
        if not (isinstance(error, OSError) or outage_behind(error)):
            raise
        place = f"the bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else settings.DATA_DIR
        raise CommandError(f"Cannot use the files in {place}. {error}") from error

"""Putting a backup into an empty installation. If it fails, the installation is still empty, and it can run again."""

import io
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pydantic
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from studio.core.orgs.encryption import keys
from studio.core.orgs.models import Org
from studio.ops import identity, locks, startup
from studio.ops.backups import rows
from studio.ops.backups.manifest import FILES, MANIFEST, Manifest, rows_member
from tables.storage import bulk_settings


def restore_backup(path: Path, *, without_keys: bool = False) -> Manifest:
    """Raises a ValueError with a sentence for the operator."""
    try:
        with ZipFile(path) as archive, locks.held(locks.STARTING):
            _refuse_if_in_use()
            if MANIFEST not in archive.namelist():
                raise BadZipFile("It has no manifest")
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            if not without_keys:
                _check_keys(manifest)
            tables = _migrate_to(manifest)
            _restore_files(archive)
            _restore_rows(archive, manifest, tables)
    except (BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or is not a backup. {error}.") from error
    except pydantic.ValidationError as error:
        raise ValueError(f"{path} is not a backup that this release can read.") from error
    startup.migrate()
    identity.adopt_keys()
    return manifest


def _refuse_if_in_use() -> None:
    if Org._meta.db_table in connection.introspection.table_names() and Org.objects.exists():
        raise ValueError("This installation is not empty. Restore into a new STUDIO_DATA_DIR or a new database.")


def _check_keys(manifest: Manifest) -> None:
    if not all(identity.opens(manifest.key_proofs, keys())):
        raise ValueError(
            "The backup's secrets need the encryption keys of the installation that made it. Set "
            f"STUDIO_ENCRYPTION_KEYS to them, or copy its file encryption_keys to {settings.ENCRYPTION_KEY_FILE}. "
            "If they are lost, add --without-keys and enter the secrets again."
        )


def _migrate_to(manifest: Manifest) -> dict[str, rows.Table]:
    executor = MigrationExecutor(connection)
    if not set(manifest.migrations) <= executor.loader.graph.nodes.keys():
        raise ValueError("A newer release made this backup. Upgrade this one first.")
    if any(backwards for _, backwards in executor.migration_plan(list(manifest.migrations))):
        raise ValueError("An older release made this backup. Restore it into a database that has never been started.")
    executor.migrate(list(manifest.migrations))
    return rows.tables_of(executor.loader.project_state(manifest.migrations))


def _restore_files(archive: ZipFile) -> None:
    for member in archive.infolist():
        if member.filename.startswith(FILES) and not member.is_dir():
            name = member.filename.removeprefix(FILES)
            # It may be there from an attempt that failed, and the storage would choose another name.
            default_storage.delete(name)
            with archive.open(member) as source:
                default_storage.save(name, File(source))


def _restore_rows(archive: ZipFile, manifest: Manifest, tables: dict[str, rows.Table]) -> None:
    with bulk_settings(), transaction.atomic():
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))
        for name, note in manifest.tables.items():
            with archive.open(rows_member(name)) as member:
                rows.load(tables[name], io.BufferedReader(member, 2**20))  # type: ignore[type-var]
            if note.last_id:
                rows.set_last_id(tables[name], note.last_id)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")

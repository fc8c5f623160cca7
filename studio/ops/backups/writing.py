"""Taking a backup while the studio runs."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from studio.ops import identity, locks
from studio.ops.backups import rows
from studio.ops.backups.manifest import FILES, MANIFEST, Manifest, TableNote, newest_applied, rows_member
from studio.ops.files import stored_under


def write_backup(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            # A file is stored before the rows that name it, and never changes. So while nothing removes any,
            # those listed after the snapshot include all that it needs.
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, locks.held(locks.FILES):
                manifest = _add_rows(archive)
                manifest.files = _add_files(archive)
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return manifest


def _add_rows(archive: ZipFile) -> Manifest:
    with rows.snapshot():
        loader = MigrationLoader(connection)
        manifest = Manifest(taken=timezone.now(), migrations=newest_applied(loader), key_proofs=identity.proofs())
        tables = rows.tables_of(loader.project_state(manifest.migrations))
        # A session's id signs its holder in.
        del tables[Session._meta.db_table]
        for name, table in tables.items():
            with archive.open(rows_member(name), "w", force_zip64=True) as member:
                manifest.tables[name] = TableNote(rows=rows.dump(table, member), last_id=rows.last_id(table))
    return manifest


def _add_files(archive: ZipFile) -> int:
    count = 0
    for name in stored_under(""):
        with (
            contextlib.suppress(FileNotFoundError),
            default_storage.open(name) as source,
            archive.open(FILES + name, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(source, member, 2**20)
            count += 1
    return count

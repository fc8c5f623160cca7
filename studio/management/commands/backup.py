from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

from studio.ops import startup
from studio.ops.backups.writing import write_backup
from studio.ops.models import Installation


class Command(BaseCommand):
    help = "Write the database and the stored files to one archive. It is safe while the studio runs."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="the archive to make, such as studio.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        if file.exists():
            raise CommandError(f"{file} exists already. Choose another name.")
        with startup.explained():
            if Installation._meta.db_table not in connection.introspection.table_names():
                raise CommandError("There is no installation here. Check STUDIO_DATA_DIR and DATABASE_URL.")
            # Refuses a database of a newer release, whose tables this one would leave out.
            startup.is_migrated()
            startup.join_installation()
            try:
                manifest = write_backup(file)
            except OSError as error:
                raise CommandError(f"Could not write {file}. {error}") from error
        keys = "STUDIO_ENCRYPTION_KEYS" if settings.ENCRYPTION_KEYS else settings.ENCRYPTION_KEY_FILE
        return f"Wrote {file}: {manifest}.\nThe encryption keys are not in it. Keep a copy of {keys} somewhere else."

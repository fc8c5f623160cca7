from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from studio.ops import startup
from studio.ops.backups.restoring import restore_backup


class Command(BaseCommand):
    help = "Put a backup into an empty installation, on either database and with either storage."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="an archive made by `backup`")
        parser.add_argument("--without-keys", action="store_true", help="go on although the encryption keys are lost")

    def handle(self, *args: Any, file: Path, without_keys: bool, **options: Any) -> str:
        if not file.is_file():
            raise CommandError(f"There is no file {file}.")
        with startup.explained():
            try:
                return f"Restored {restore_backup(file, without_keys=without_keys)}."
            except ValueError as error:
                raise CommandError(str(error)) from error

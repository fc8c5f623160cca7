from typing import Any

from django.core.management.commands import migrate

from studio.ops import locks


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with locks.held(locks.STARTING):
            super().handle(*args, **options)

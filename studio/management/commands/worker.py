import threading
from typing import Any

from django.core.management import BaseCommand

from studio.ops import startup
from studio.ops.worker import start_worker


class Command(BaseCommand):
    help = "Run the worker and the sweeper, without the pages."

    def handle(self, *args: Any, **options: Any) -> None:
        startup.wait_for_migrations(self.stderr.write)
        startup.join_installation()
        start_worker()
        self.stdout.write("The worker is running.")
        self.stdout.flush()
        threading.Event().wait()

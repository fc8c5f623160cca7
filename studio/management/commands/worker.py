from typing import Any

from django.core.management import BaseCommand

from studio.core.jobs.connections import guard_connections
from studio.ops import startup
from studio.ops.housekeeping import start_housekeeping
from studio.ops.worker import wait_until_stopped, working


class Command(BaseCommand):
    help = "Run the worker and the sweeper, without the pages."

    def handle(self, *args: Any, **options: Any) -> None:
        startup.wait_for_migrations(self.stderr.write)
        startup.join_installation()
        guard_connections()
        start_housekeeping()
        with working(self.stdout.write):
            wait_until_stopped(self.stdout.write, "The worker is running.")

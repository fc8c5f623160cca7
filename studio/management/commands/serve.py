import contextlib
import threading
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from studio.accounts.first_start import new_setup_path
from studio.core.jobs.connections import guard_connections
from studio.ops import startup, web
from studio.ops.housekeeping import start_housekeeping
from studio.ops.worker import wait_until_stopped, working


class Command(BaseCommand):
    help = "Migrate, then serve the pages and the API, with the worker and the sweeper in the same process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--web-only", action="store_true", help="leave the work to `worker` processes")

    def handle(self, *args: Any, host: str, port: int, web_only: bool, **options: Any) -> None:
        startup.migrate()
        startup.join_installation()
        server, address = web.listen(host, port), web.address_of(host, port)
        ready = "\n".join([f"Process Studio is at {address}/", *web.advice(host)])
        if path := new_setup_path():
            ready += f"\nCreate the first admin with this one-time link: {address}{path}"
        guard_connections()
        start_housekeeping()
        with contextlib.nullcontext() if web_only else working(self.stdout.write):
            threading.Thread(target=server.run, name="web", daemon=True).start()
            wait_until_stopped(self.stdout.write, ready)
        with contextlib.suppress(KeyboardInterrupt):
            server.task_dispatcher.shutdown()

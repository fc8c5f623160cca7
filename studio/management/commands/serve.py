import contextlib
import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from studio.accounts.first_start import new_setup_path
from studio.core.jobs.connections import guard_connections
from studio.ops import startup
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
        try:
            server = create_server(
                get_wsgi_application(),
                host=host,
                port=port,
                threads=settings.WEB_THREADS,
                connection_limit=500,
                asyncore_use_poll=True,
                # Large uploads arrive several times faster than with the default of 8 KB.
                recv_bytes=2**18,
            )
        except OSError as error:
            raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error
        ready = f"Process Studio is at http://{host}:{port}/"
        if path := new_setup_path():
            address = settings.PUBLIC_URL or f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
            ready += f"\nCreate the first admin with this one-time link: {address}{path}"
        guard_connections()
        with contextlib.nullcontext() if web_only else working(self.stdout.write):
            threading.Thread(target=server.run, name="web", daemon=True).start()
            wait_until_stopped(self.stdout.write, ready)
        with contextlib.suppress(KeyboardInterrupt):
            server.task_dispatcher.shutdown()

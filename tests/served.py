"""The studio as its users start it: real processes, on a database and a queue of their own."""

import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=90):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


class Served:
    """Follows DATABASE_URL and CELERY_BROKER_URL, so that it is embedded or not as the suite is."""

    def __init__(self, folder, command=MANAGE, **environment):
        self.command = command
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.url, self.log = f"http://127.0.0.1:{self.port}", self.folder / "serve.log"
        self.environment = os.environ | {"STUDIO_DATA_DIR": str(self.folder / "data"), "STUDIO_LEASE_SECONDS": "3"}
        self.environment |= {"DJANGO_SETTINGS_MODULE": "studio.settings"} | environment
        self._server_url = self.environment.get("DATABASE_URL")
        self._database = f"served_{secrets.token_hex(4)}"
        self.environment["STUDIO_QUEUE"] = self._database

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._server_url:
            self._administer(f"CREATE DATABASE {self._database}")
            parts = urlsplit(self._server_url)
            self.environment["DATABASE_URL"] = f"{parts.scheme}://{parts.netloc}/{self._database}"
        return self

    def __exit__(self, *_):
        self.kill()
        if self._server_url:
            self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def start(self, *options):
        with self.log.open("a") as log:
            command = [*self.command, "serve", "--port", str(self.port), *options]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        eventually(self._is_ready)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def manage(self, *arguments, check=True):
        command = [*self.command, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    def client(self, role="admin", org="acme"):
        made = self.manage("create_api_key", "--org", org, "--email", f"{role}@{org}.example", "--role", role)
        return ServedApi(self.url, made.stdout.split()[-1])

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            # There is no TLS here, and loading the certificates at each poll would slow the start.
            return httpx.get(f"{self.url}/healthz", verify=False).is_success
        except httpx.TransportError:
            return False

    def _administer(self, statement):
        with psycopg.connect(self._server_url, autocommit=True) as server:
            server.execute(statement)


class ServedApi:
    def __init__(self, url, key):
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {key}"}, timeout=120)

    def get(self, path, **query):
        return self._json(self.http.get(path, params=query))

    def post(self, path, body=None, **more):
        return self._json(self.http.post(path, json=body, **more))

    def patch(self, path, body):
        return self._json(self.http.patch(path, json=body))

    def settled(self, run, seconds=90):
        """The run once it has paused or ended."""

        def look():
            now = self.get(f"/runs/{run['id']}")
            return now["status"] not in ("queued", "running") and now

        return eventually(look, seconds)

    @staticmethod
    def _json(response):
        assert response.is_success, (response.status_code, response.text[:2000])
        return response.json()

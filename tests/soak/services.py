"""PostgreSQL, Redis and S3 storage of the soak's own, on loopback."""

import contextlib
import glob
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.served import eventually, free_port

BUCKET = "soak"
MISSING = """The soak needs {}. Install the three servers, and name their folder:
  micromamba create -y -p ~/soak-servers -c conda-forge postgresql redis-server seaweedfs
  make soak SOAK_BIN=~/soak-servers/bin"""


def program(name):
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = [os.environ.get("SOAK_BIN", ""), *glob.glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]]
    if found := shutil.which(name, path=os.pathsep.join(map(os.path.expanduser, filter(None, folders)))):
        return found
    raise SystemExit(MISSING.format(name))


class Service:
    stop_signal, user = signal.SIGKILL, None

    def __init__(self, folder):
        self.folder, self.port, self.secret = Path(folder), free_port(), secrets.token_hex(16)
        self.folder.mkdir()

    def __enter__(self):
        with self.folder.with_suffix(".log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user)
        try:
            eventually(self._is_up, 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def crash_and_restart(self):
        self.__exit__()
        self.__enter__()

    def _is_up(self):
        assert self.process.poll() is None, self.folder.with_suffix(".log").read_text()[-2000:]
        with contextlib.suppress(OSError, psycopg.OperationalError, BotoCoreError, ClientError):
            self.probe()
            return True


class Postgres(Service):
    # An immediate shutdown: no checkpoint and no goodbye, so the next start recovers as after a crash.
    stop_signal = signal.SIGQUIT
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, folder):
        super().__init__(folder)
        (self.folder / "password").write_text(self.secret)
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["-D", "data", "-U", "soak", "-E", "UTF8", "--no-locale", "--no-sync", "-A", "password"]
        command = [program("initdb"), *options, "--pwfile", "password"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)
        self.environment = {"DATABASE_URL": f"postgresql://soak:{self.secret}@127.0.0.1:{self.port}/postgres"}

    def command(self):
        # The machine itself stays up, so nothing is lost without fsync.
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F", "-N", "200"]

    def probe(self):
        psycopg.connect(self.environment["DATABASE_URL"]).close()


class Redis(Service):
    """It saves nothing, so a restart empties it."""

    @property
    def environment(self):
        return {"CELERY_BROKER_URL": f"redis://:{self.secret}@127.0.0.1:{self.port}/0"}

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [program("redis-server"), *address, "--save", "", "--requirepass", self.secret]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class Seaweed(Service):
    @property
    def environment(self):
        return {
            "STUDIO_S3_BUCKET": BUCKET,
            "STUDIO_S3_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "soak",
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self):
        keys = [{"accessKey": "soak", "secretKey": self.secret}]
        identity = {"name": "soak", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")} | {"s3.port": self.port}
        options = ports | {"dir": ".", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3": "true", "s3.config": "s3.json"}
        options |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 20}
        return [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]

    def probe(self):
        store = boto3.client(
            "s3",
            endpoint_url=self.environment["STUDIO_S3_ENDPOINT_URL"],
            aws_access_key_id="soak",
            aws_secret_access_key=self.secret,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required"),
        )
        if not store.list_buckets().get("Buckets"):
            store.create_bucket(Bucket=BUCKET)
        store.put_object(Bucket=BUCKET, Key="probe", Body=b"up")

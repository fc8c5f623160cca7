"""Thousands of runs while workers are killed, the database restarts and the broker is emptied: `make soak`."""

import argparse
import os
import random
import secrets
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path

import django
from django.db import Error, connection

from tests.model_server import ModelServer
from tests.outside_server import Answer, OutsideServer
from tests.served import Served
from tests.soak.chaos import LEASE_SECONDS, Chaos
from tests.soak.office import MIX, Office
from tests.soak.services import Postgres, Redis, Seaweed, program

MOST_LIVE = 80
STUCK_SECONDS = 120
# The capped organization gets a tenth of the runs, and can afford about three quarters of those.
CAPPED_SHARE, CAP_PER_RUN = 0.1, Decimal("0.0004")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "runs": 2000, "kills": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--embedded", action="store_true", help="one process on SQLite, with no other server")
    options = parser.parse_args()
    for name in () if options.embedded else ("postgres", "redis-server", "weed"):
        program(name)
    folder = Path(tempfile.mkdtemp(prefix="studio-soak-"))
    folder.chmod(0o711)
    print(f"Seed {options.seed}. The logs are in {folder}, and stay there if it fails.", flush=True)
    with ExitStack() as stack:
        broken = soak(options, folder, stack.enter_context)
    if broken:
        sys.exit("\n".join(["FAILED", *broken]))
    shutil.rmtree(folder)
    print("Passed.")


def soak(options, folder, enter):
    for name in [name for name in os.environ if name.startswith(("STUDIO_", "AWS_", "DATABASE_URL", "CELERY_"))]:
        del os.environ[name]
    kinds = {} if options.embedded else {"database": Postgres, "broker": Redis, "storage": Seaweed}
    services = {name: enter(kind(folder / name)) for name, kind in kinds.items()}
    systems = {slug: [enter(OutsideServer(honours)) for honours in (True, False)] for slug in ("acme", "capped")}
    hosts = [system.respond_with(Answer(delay=0.1)).host for pair in systems.values() for system in pair]
    environment = {name: value for service in services.values() for name, value in service.environment.items()}
    environment |= {"STUDIO_LEASE_SECONDS": str(LEASE_SECONDS), "STUDIO_ALLOWED_PRIVATE_HOSTS": ",".join(hosts)}
    studio = Served(folder, STUDIO_SECRET_KEY=secrets.token_hex(32), **environment)
    os.environ.update(studio.environment)
    django.setup()
    from studio.core.jobs.connections import guard_connections

    guard_connections()
    serve = ("serve", "--port", str(studio.port))
    commands, spared = ([serve], []) if options.embedded else ([("worker",)] * 3, [(*serve, "--web-only")])
    (log := folder / "workers.log").touch()
    crashable = {name: services[name] for name in services.keys() - {"storage"}}
    chaos = enter(Chaos(random.Random(options.seed), log, commands, dict(sorted(crashable.items())), spared))
    acme, capped = (
        Office(slug, options.seed, studio, enter(ModelServer(count_tokens=False)), *pair)
        for slug, pair in systems.items()
    )
    acme.furnish()
    capped.furnish(CAP_PER_RUN * options.runs, max_concurrent_calls=2)

    started = time.monotonic()
    Day(options, chaos, acme, capped).live()
    print(f"{options.runs} runs in {time.monotonic() - started:.0f} s, with {dict(chaos.done)}")
    from tests.soak.audit import audit

    return audit(acme) + audit(capped)


class Day:
    """Launching, reviewing and breaking things, side by side. Launches wait for the faults that are due."""

    def __init__(self, options, chaos, *offices):
        self.options, self.chaos, self.offices = options, chaos, offices
        self.faults, self.launched, self.over = chaos.plan(options.runs, options.kills), 0, False

    def live(self):
        with ThreadPoolExecutor(3) as threads:
            self.tasks = [threads.submit(task) for task in (self._launch, self._review, self._break)]
            try:
                self._watch()
            finally:
                self.over = True
        for task in self.tasks:
            task.result()

    def _watch(self):
        seen, since = None, time.monotonic()
        while (now := (self.launched, _live_runs(parent=None))) != (self.options.runs, 0) or self.faults:
            if now != seen:
                seen, since = now, time.monotonic()
            if time.monotonic() - since > STUCK_SECONDS or any(task.done() and task.exception() for task in self.tasks):
                return
            time.sleep(1)

    def _launch(self):
        chance = random.Random(f"{self.options.seed} launches")
        for number in range(self.options.runs):
            while not self.over and (
                self._is_ahead_of_faults() or (number % 10 == 0 and _live_runs(parent=None) > MOST_LIVE)
            ):
                time.sleep(0.1)
            if self.over:
                return
            [case] = chance.choices(list(MIX), list(MIX.values()))
            self.offices[chance.random() < CAPPED_SHARE].launch(case, f"ref{number}")
            self.launched += 1
            if self.launched % 200 == 0:
                print(f"{self.launched} launched", flush=True)

    def _is_ahead_of_faults(self):
        return any(self.launched >= due for due, _ in self.faults[1:2])

    def _review(self):
        while not self.over:
            for office in self.offices:
                office.review(self.chaos.thawed)
            time.sleep(0.5)

    def _break(self):
        while self.faults and not self.over:
            due, fault = self.faults[0]
            if self.launched < due:
                time.sleep(0.05)
            else:
                self.chaos.inflict(fault, when=_none_on_its_last_try)
                self.faults.pop(0)


def _none_on_its_last_try():
    """The studio gives up on a run at its fifth crash in a row, and so many kills do get there by chance."""
    from studio.core.jobs.lease import MOST_CRASHES

    return not _live_runs(crashes__gte=MOST_CRASHES - 1)


def _live_runs(**which):
    from runs.models import LIVE, Run

    while True:
        with suppress(Error):
            return Run.objects.filter(status__in=LIVE, **which).count()
        connection.close()
        time.sleep(0.5)


if __name__ == "__main__":
    main()

"""What the benchmarks share: a studio in this process or served, and contenders in processes of their own."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import django
import httpx

from tests.served import Served

QUIET_PEERS = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "OTEL_SDK_DISABLED": "true"}
QUIET_PEERS |= {"PYDANTIC_AI_NO_BANNER": "1", "NO_PROXY": "127.0.0.1"}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(label, work, rounds=1):
    results = []
    took = statistics.median(seconds(lambda: results.append(work())) for _ in range(rounds))
    print(f"  {label:<48}{took * 1000:>9,.0f} ms", flush=True)
    return results[-1]


def verdict(ratio, *, at_most=float("inf"), at_least=0):
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    return f"{ratio:.2f}x (target {target}: {'met' if at_least <= ratio <= at_most else 'MISSED'})"


def report_growth(timings):
    """Each is the seconds for a tenth and for the whole, how many times as large the job itself is, and a label."""
    lines = sorted(
        ((large / small / times, small, large, label) for small, large, times, label in timings), reverse=True
    )
    print(f"{'a tenth':>9}{'whole':>9}  growth beyond the job's own")
    for growth, small, large, label in lines:
        print(f"{small:8.2f}s{large:8.2f}s{growth:6.2f}x  {label}")


def open_lab(url, **connection):
    """The studio in this process, on the database that the environment names, with a model at `url`."""
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    from studio.core.orgs.models import Org
    from tests.api_client import Api
    from tests.conftest import drain_jobs, join
    from tests.lab import Lab

    settings.ALLOWED_HOSTS.append("testserver")
    call_command("migrate", verbosity=0)
    org = Org.objects.create(slug="acme", name="Acme")
    lab = Lab(org, Api(join(org, "admin")), Api(join(org, "reviewer")), SimpleNamespace(url=url), drain_jobs)
    lab.connect(**connection)
    return lab


@contextlib.contextmanager
def fresh_studio():
    """A data folder, and where DATABASE_URL names a server, a database on it. Both are removed afterwards."""
    with tempfile.TemporaryDirectory() as folder, Served(folder) as studio:
        del studio.environment["STUDIO_LEASE_SECONDS"]
        yield studio


@contextlib.contextmanager
def served():
    """An admin's client for the API and the pages of a served studio. This process shares its database."""
    with fresh_studio() as studio, httpx.Client(base_url=studio.url, timeout=900, trust_env=False) as client:
        os.environ.update(studio.start().environment)
        django.setup()
        from django.test import Client

        from studio.core.orgs.models import ApiKey, Org
        from tests.conftest import join

        member, browser = join(Org.objects.create(slug="acme", name="Acme"), "admin"), Client()
        browser.force_login(member.user)
        client.cookies.update({name: cookie.value for name, cookie in browser.cookies.items()})
        client.headers["Authorization"] = f"Bearer {ApiKey.issue(member, 'benchmark')[1]}"
        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        yield client


def until(client, path, status):
    while (found := client.get(f"/api/v1{path}").json())["status"] != status:
        assert found["status"] in ("queued", "running", "processing", "importing", "paused"), found
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def contender(name, url, **options):
    """Starts an agent of own_agents.py or peer_agents.py. `.run(**order)` gives it work and returns what that took."""
    own = name in ("studio", "litellm")
    python, module = (sys.executable, "own_agents") if own else (os.environ["PEERS_PYTHON"], "peer_agents")
    command = [python, "-m", f"tests.benchmarks.{module}", name, url, json.dumps(options)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with fresh_studio() as home, subprocess.Popen(command, env=home.environment | QUIET_PEERS, **pipes) as child:

        def run(**order):
            print(json.dumps(order), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        try:
            yield SimpleNamespace(run=run, home=home)
        finally:
            child.kill()

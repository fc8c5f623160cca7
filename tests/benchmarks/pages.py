"""Each page and list with 100,000 runs and 10,000 open reviews, against the same with 100 runs and 33 open reviews.

    python -m tests.benchmarks.pages [RUNS]

It uses SQLite, or makes two databases of its own beside the one that DATABASE_URL names. Each size has a process, and
they take turns. The run pages set 1,000 steps against 30, and 2,000 children against 50.
"""

import multiprocessing
import os
import sys
import time
from datetime import timedelta

from tests.benchmarks.plumbing import verdict

ROUNDS = 11
RUN_FILTERS = [
    "",
    "status=completed",
    "status=stuck",
    "case=bank",
    "case=yearly",
    "case=bank&status=stuck",
    "trial=true",
    "trial=false",
    "launched_by=reviewer@acme.example",
    "since={an_hour_ago:%Y-%m-%d}",
    "q=statement",
    "q=inv",
    "q=statement+inv",
    "q=statement&trial=false",
    "q=yearly",
    "q={an_hour_ago:%Y%m%d%H%M}",
    "q=nothing",
    "q={run}",
]
PATHS = [
    "/",
    *(f"/runs?{query}" for query in RUN_FILTERS),
    "/runs/{run}",
    "/runs/{long}",
    "/runs/{long}/updates?after={steps}",
    "/runs/{long}/steps/{steps}",
    "/runs/{long}/steps/{steps}/prompt",
    "/runs/{long}/steps/{compacted}/prompt",
    "/runs/{wide}",
    "/runs/{child}",
    "/runs?parent={wide}",
    *(f"{root}/spend?{query}" for root in ["", "/api/v1"] for query in ["", "by=model", "period=12m"]),
    "/inbox/count",
    *(f"/inbox?view={view}" for view in ["open", "mine", "unassigned", "decided", "open&only=overdue"]),
    "/inbox?view=unassigned&only=escalation",
    "/reviews/{review}",
    *(f"/api/v1/runs?limit=50&{query}" for query in RUN_FILTERS),
    "/api/v1/runs/{run}",
    *(f"/api/v1/reviews?limit=30&{query}" for query in ["", "assignee=nobody", "overdue=true", "run={run}"]),
]


def furnish(runs):
    from django.db import connection
    from django.test import Client
    from django.utils import timezone

    from runs.context.history import View
    from studio.core.orgs.models import Org
    from tests.api_client import Api
    from tests.conftest import drain_jobs, join
    from tests.crowd import Crowd
    from tests.lab import Lab
    from tests.model_server import ModelServer

    org, large = Org.objects.create(slug="acme", name="Acme"), runs > 100
    steps = 1000 if large else 30
    with ModelServer() as model:
        lab = Lab(org, Api(join(org, "owner")), Api(join(org, "reviewer")), model, drain_jobs)
        lab.connect()
        crowd = Crowd(lab)
        long, wide = crowd.long_run(steps), crowd.wide_run(2000 if large else 50)
    names = {"run": crowd.run.id, "review": crowd.review.id, "steps": steps, "compacted": steps - 1}
    names |= {"long": long.id, "wide": wide.id, "child": wide.children.first().id}
    long.calls.filter(step_number=steps - 1).update(view=View(steps - 5, steps - 20, steps - 25))
    crowd.add(runs, max(runs // 10, 33))
    crowd.charge()
    org.members.filter(role="reviewer").update(role="admin")
    if connection.vendor == "postgresql":
        # As autovacuum would have by now. SQLite gets no such help, as it gets none in use.
        connection.cursor().execute("VACUUM ANALYZE")
    client = Client(headers={"Authorization": f"Bearer {lab.reviewer.key}"})
    client.force_login(lab.reviewer.member.user)
    return client, names | {"an_hour_ago": timezone.now() - timedelta(hours=1)}


def serve(runs, pipe):
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.db import connection

    settings.ALLOWED_HOSTS.append("testserver")
    if connection.vendor == "postgresql":
        connection.settings_dict["TEST"]["NAME"] = f"{connection.settings_dict['NAME']}_pages_{runs}"
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    try:
        client, names = furnish(runs)
        pipe.send(connection.vendor)
        for path in iter(pipe.recv, None):
            started = time.perf_counter()
            response = client.get(path.format(**names))
            assert response.status_code == 200, (path, response.status_code)
            pipe.send((time.perf_counter() - started) * 1000)
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)


def main(runs=100_000):
    pipes = []
    for size in (100, runs):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.get_context("spawn").Process(target=serve, args=(size, theirs)).start()
        theirs.close()
        pipes.append(ours)

    def timed(pipe, path):
        pipe.send(path)
        return pipe.recv()

    print(f"{[pipe.recv() for pipe in pipes][-1]}: best ms of {ROUNDS} with 100 runs, with {runs:,}, and the ratio")
    ratios = {}
    for path in PATHS:
        rounds = [[timed(pipe, path) for pipe in pipes] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        ratios[path] = large / small
        print(f"{small:7.1f} {large:7.1f} {ratios[path]:5.2f}x {path}", flush=True)
    for path in [path for path in PATHS if ratios[path] > 2] or [max(PATHS, key=ratios.get)]:
        print(f"{path}: {verdict(ratios[path], at_most=2)}")
    for pipe in pipes:
        pipe.send(None)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

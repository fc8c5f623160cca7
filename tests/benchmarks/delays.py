"""How long people wait on a served studio: for start-up, for commands, and for a run to begin and to resume."""

import statistics
import time

from tests.benchmarks.plumbing import fresh_studio, timed
from tests.model_server import ModelServer, call, complete

ROUNDS = 9
COMMANDS = [
    ["--help"],
    ["check"],
    ["migrate"],
    ["context_budget", "--help"],
    ["create_api_key", "--org", "acme", "--email", "owner@acme.example", "--role", "owner"],
]


def until_called(model, request):
    start, calls = time.perf_counter(), len(model.requests)
    answer = request()
    model.wait_for_requests(calls + 1, timeout=60)
    return answer, time.perf_counter() - start


def begin_and_resume(api, model):
    model.script(call("__pause_for_human__", question="Pay it?"), complete())
    run, begun = until_called(model, lambda: api.post("/runs", {"objective": "Check the payment."}))
    review = api.get("/reviews", run=api.settled(run)["id"])["items"][0]
    _, resumed = until_called(model, lambda: api.post(f"/reviews/{review['id']}/answer", {"decision": "approve"}))
    api.settled(run)
    return begun, resumed


def main():
    with ModelServer(count_tokens=False) as model, fresh_studio() as studio:
        timed("first start, to /healthz", studio.start)
        api = studio.client()
        api.post("/connections", {"name": "main", "model": "openai/gpt-4o-mini", "api_base": model.url})
        timed("restart, to /healthz", lambda: (studio.kill(), studio.start()), 3)
        first, *later = (begin_and_resume(api, model) for _ in range(ROUNDS + 1))
        begun, resumed = map(statistics.median, zip(*later, strict=True))
        waits = {"launch to first call, just after a start": first[0], "launch to first call": begun}
        for label, wait in (waits | {"answer to next call": resumed}).items():
            print(f"  {label:<48}{wait * 1000:>9,.0f} ms")
        for command in COMMANDS:
            timed(f"manage.py {' '.join(command)[:24]}", lambda command=command: studio.manage(*command), 3)


if __name__ == "__main__":
    main()

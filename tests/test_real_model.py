"""A small real model proves the protocol, the usage and the limits. It proves nothing about judgment."""

import os
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

from tests.lab import tools
from tests.served import Served

pytestmark = pytest.mark.model
URL = os.environ.get("MODEL_URL", "http://127.0.0.1:8081/v1")
WINDOW = 8192
OBJECTIVE = (
    "Call read_document with document set to @input.payments and limit 3. "
    "Then call __complete__ with the number of rows as the answer."
)


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    try:
        httpx.get(f"{URL}/models")
    except httpx.TransportError:
        pytest.fail(f"No model answers at {URL}. Start an OpenAI-compatible server, or set MODEL_URL.", pytrace=False)
    with Served(tmp_path_factory.mktemp("studio"), STUDIO_LEASE_SECONDS="30") as studio:
        admin = studio.start().client()
        model = {"model": os.environ.get("MODEL_NAME", "openai/smollm2"), "context_window": WINDOW}
        model["options"] = {"temperature": 0}
        prices = {"input_cost_per_million": 1, "output_cost_per_million": 2}
        admin.post("/connections", {"name": "local", "api_base": URL, "action_format": "json", **model, **prices})
        yield admin


@pytest.fixture
def run_with(admin, request):
    given = os.environ.get("MODEL_CSV")
    path = Path(given) if given else request.getfixturevalue("samples") / "exports" / "April-2011-for-publication.csv"
    document = admin.post("/documents", files={"file": (path.name, path.read_bytes())})

    def run(**limits):
        inputs = [{"name": "payments", "type": "document"}]
        content = {"objective": OBJECTIVE, "inputs": inputs, "tools": tools("read_document"), **limits}
        slug = request.node.name[:80]
        admin.post("/cases", {"slug": slug, "name": slug, "content": content | {"timeout_ms": 900_000}})
        admin.post(f"/cases/{slug}/publish")
        ended = admin.settled(admin.post("/runs", {"case": slug, "inputs": {"payments": f"doc:{document['id']}"}}), 950)
        trace, calls = (admin.get(f"/runs/{ended['id']}/{part}")["items"] for part in ("trace", "calls"))
        print(f"\n{ended['status']}: {ended['stop_reason']} {ended['usage']}")
        for step in trace:
            print(f"  {step['iteration']}. {step['action']} {step['action_input']} -> {step['observation'][:120]!r}")
        return ended, trace, calls

    return run


def test_a_real_model_acts_and_is_charged_what_it_reports(run_with):
    run, trace, calls = run_with(max_iterations=4, max_reply_tokens=200, context_window_strategy="token_aware")
    assert run["status"] in ("completed", "max_iterations", "stuck", "paused")
    assert any(step["action"] == "read_document" and step["success"] for step in trace)
    assert {call["state"] for call in calls} == {"settled"}
    assert all(call["input_tokens"] + call["reply_cap"] <= WINDOW and call["output_tokens"] <= 200 for call in calls)
    usage = run["usage"]
    assert Decimal(usage["cost_usd"]) == Decimal(usage["input_tokens"] + 2 * usage["output_tokens"]) / 10**6 > 0


def test_a_real_model_is_stopped_short_of_its_cap(run_with):
    run, _, calls = run_with(max_reply_tokens=200, llm_budget={"max_output_tokens": 210})
    assert (run["status"], len(calls)) == ("budget_exceeded", 1)
    assert run["usage"]["output_tokens"] <= 210

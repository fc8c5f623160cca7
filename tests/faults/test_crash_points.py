"""Wherever the worker dies, a run ends as it would have undisturbed."""

import re

import pytest
from django.db import transaction
from django.utils import timezone

from runs.models import Call, Match, Opinion, Run, Step
from runs.spend.months import month_totals
from studio.core.jobs.dispatch import advance
from studio.core.jobs.lease import claimable
from tests.faults.crashing import Crashes, Killed
from tests.lab import tools
from tests.model_server import call, complete


def finish(lab, outside, run_id):
    """Plays the worker that takes over, and the reviewer."""
    while True:
        try:
            while due := Run.objects.filter(claimable(timezone.now())).order_by("created").values("pk").first():
                advance(Run, due["pk"], reraise=True)
        except Killed:
            lab.lapse_leases()
            continue
        reviews = lab.reviews({"id": run_id})
        if not reviews:
            return
        verdict = "happened" if outside.effects else "retry"
        asks_outcome = reviews[0]["kind"] == "unknown_outcome"
        answer = {"decision": "answer", "text": verdict} if asks_outcome else {"decision": "approve"}
        lab.reviewer.post(f"/reviews/{reviews[0]['id']}/answer", answer)


def outcome(lab, outside, run_id):
    run, calls = Run.objects.get(pk=run_id), list(Call.objects.all())
    lost = [each for each in calls if each.state != "settled"]
    assert [each.state for each in lost] in ([], ["estimated"])
    assert month_totals(lab.org) == (run.charged_nano, 0) == (sum(each.charged_nano for each in calls), 0)
    assert run.llm_calls == len(calls) >= len(lab.model.requests)
    steps = Step.objects.exclude(kind=Step.Kind.RETRY).order_by("id")
    return {
        "ending": (run.status, run.stop_reason, run.answer, run.iterations, list(run.outputs)),
        "runs": sorted(Run.objects.values_list("title", "status", "lease_until", "due_at")),
        "trace": sorted(steps.values_list("iteration", "action", "phase", "success", "effect")),
        "rows": sorted(row["ref"] for row in lab.rows()),
        "effects": [effect.json for effect in outside.effects],
        "evidence": (Match.objects.count(), Opinion.objects.count()),
        "answered calls": len(calls) - len(lost),
    }


@pytest.fixture
def crash_everywhere(lab, outside, monkeypatch):
    crashes = Crashes(monkeypatch)

    def attempt(run_id, fatal):
        for record in (outside.effects, lab.model.requests):
            record.clear()
        crashes.arm(fatal)
        with transaction.atomic():
            finish(lab, outside, run_id)
            result = outcome(lab, outside, run_id)
            transaction.set_rollback(True)
        return result

    def compare(run_id, sides=("before", "after")):
        undisturbed, points = attempt(run_id, None), crashes.passed
        for number, name in enumerate(points):
            if not name.startswith(sides):
                continue
            assert attempt(run_id, number) == undisturbed, f"Died at point {number}: {name}"
            assert crashes.passed[number] == name
        return undisturbed, set(points)

    return compare


@pytest.mark.parametrize("honours_keys", [True, False])
def test_an_agent_with_a_write_an_approval_and_an_effect(lab, outside, crash_everywhere, honours_keys):
    lab.findings()
    lab.connect(max_concurrent_calls=1 if honours_keys else None)
    outside.honours_keys = honours_keys
    pay = {"name": "pay", "description": "Pays.", "kind": "http", "method": "POST", "url": outside.url}
    lab.owner.post("/actions", pay | {"honours_idempotency_key": honours_keys})
    turns = [call("log_finding", rows=[{"ref": "A"}]), call("pay", amount=5), complete("Paid.")]
    lab.model.respond_with(lambda request: turns[sum(each["role"] == "assistant" for each in request["messages"])])

    result, points = crash_everywhere(lab.launch(tools=tools("log_finding", "pay")))

    assert (result["ending"][0], result["rows"], result["effects"]) == ("completed", ["A"], [{"amount": 5}])
    assert {
        "after _reserve",
        "before call_model",
        "after ask_person",
        "after _record_intent",
        "before _apply",
    } <= points


def test_a_workflow_with_a_match_children_and_people(lab, crash_everywhere):
    def judge(request):
        ids = set(re.findall(r"ex_[0-9a-f]{12}", request["messages"][1]["content"]))
        return complete(opinions=[{"id": id, "decision": "accept", "reason": "Timing.", "confidence": 1} for id in ids])

    lab.findings()
    lab.model.respond_with(judge)
    files = {"bank": "ref,amount\nA,1.00\nB,2.00\n", "ledger": "ref,amount\nA,1.00\nB,3.00\n"}
    sources = {name: f"doc:{lab.upload(text, f'{name}.csv')}" for name, text in files.items()}
    passes = [{"match_on": ["ref"], "compare": [{"field": "amount"}]}]
    log = {"action": "log_finding", "for_each": "@input.file", "arguments": {"rows": [{"ref": "@item.ref"}]}}
    steps = [
        {"type": "match", "name": "rec", "sources": sources, "passes": passes},
        {"type": "agent", "name": "judge", "objective": "Judge.", "over": "@rec.exceptions"},
        {"type": "resolve_exceptions", "name": "resolve", "over": "@rec.exceptions"},
        {"type": "action", "name": "log", **log},
    ]

    # With no effect outside, dying after one commit leaves the same as dying before the next.
    result, points = crash_everywhere(lab.launch(steps=steps, inputs={"file": sources["bank"]}), "before")

    assert (result["ending"][0], result["rows"], result["evidence"]) == ("completed", ["A", "B"], (1, 1))
    assert {"before run_match_step", "after fan_out", "before wait_for_children", "before hand_to_people"} <= points

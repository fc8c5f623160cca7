import io
import json
import re
from decimal import Decimal

import pytest
from django.core.management import call_command

from runs.models import Decision, Rehearsal
from studio.core.jobs.dispatch import advance
from tests.desk import Desk
from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer

ROW = {"ref": "A1", "amount": "5.00"}


def keep(lab, run):
    return lab.owner.post(f"/runs/{run['id']}/example", status=201)


def rehearse(lab, *replies, **body):
    lab.model.script(*replies)
    started = lab.owner.post("/cases/pay/rehearsals", body, 201)
    lab.finish_rehearsals()
    return lab.owner.get(f"/cases/pay/rehearsals/{started['id']}")


def edit(lab, **changes):
    lab.owner.patch("/cases/pay", {"content": lab.owner.get("/cases/pay")["content"] | changes})


@pytest.fixture
def plain(lab):
    """A published case with one example, which expects a total of 12.50."""
    lab.publish("pay", {"objective": "Add up.", "answer_fields": [{"name": "total", "type": "number"}]})
    return keep(lab, lab.run(complete({"total": "12.50"}), case="pay"))


def test_outside_calls_are_answered_from_the_recording_or_reported(lab, outside):
    for name, method in [("look_up", "GET"), ("send", "POST")]:
        tool = {"name": name, "kind": "http", "method": method, "url": outside.url, "requires_approval": False}
        lab.owner.post("/actions", tool)
    lab.publish("pay", {"objective": "Pay A1.", "tools": tools("look_up", "send")})
    outside.script(Answer({"owed": "731.40"}))
    as_recorded = [call("look_up", ref="A1"), call("send", ref="A1"), complete()]
    keep(lab, lab.run(*as_recorded, case="pay"))
    edit(lab, objective="Pay everything.")
    astray = [call("look_up", ref="B2"), call("send", ref="A1"), call("send", ref="A1"), complete()]
    report = rehearse(lab, *astray, *as_recorded)

    [example] = report["examples"]
    assert (report["status"], example["outcome"], example["published"]["passed"]) == ("failed", "regressed", True)
    assert example["draft"]["unrecorded"] == [
        'No recording of look_up with {"ref":"B2"}.',
        'No recording of send with {"ref":"A1"}.',
    ]
    assert example["draft"]["failures"] == ["Rows or calls sent to send: 2, not 1."]
    assert "731.40" not in lab.sent(6)
    assert [each.get("content") for each in lab.model.requests[-1]["messages"]] == [
        each.get("content") for each in lab.model.requests[2]["messages"]
    ]
    assert len(outside.requests) == 2


def test_a_workflow_replays_its_form_approval_and_calls_beside_the_rows_that_it_wrote(lab, outside):
    lab.owner.post("/tables", {"name": "paid", "columns": [{"name": "ref", "type": "text"}], "key": ["ref"]})
    lab.owner.post("/actions", {"name": "mark", "kind": "table_write", "table": "paid", "requires_approval": True})
    lab.owner.post("/actions", {"name": "look_up", "kind": "http", "method": "GET", "url": outside.url})
    steps = [
        {"type": "form", "name": "ask", "question": "Which?", "fields": [{"name": "name"}]},
        {"type": "action", "name": "find", "action": "look_up", "arguments": {"name": "@ask.name"}},
        {"type": "action", "name": "log", "action": "mark", "arguments": {"rows": [{"ref": "@find.ref"}]}},
    ]
    lab.publish("pay", {"steps": steps})
    outside.script(Answer({"ref": "A1"}))
    run = lab.decide(lab.decide(lab.run(case="pay"), "answer", arguments={"name": "Ash"}), "approve")
    assert keep(lab, run)["expected"]["writes"] == [{"to": "paid", "count": 1, "including": [{"ref": "A1"}]}]
    assert rehearse(lab)["status"] == "passed"

    edit(lab, steps=[*steps, {"type": "approval", "name": "sign", "question": "Sign it?"}])
    [example] = rehearse(lab)["examples"]
    assert example["draft"]["unrecorded"] == ["No recorded decision answers “Sign it?”"]
    assert lab.owner.get(f"/runs/{example['draft_run']}")["status"] == "cancelled"
    assert (len(lab.rows("paid")), len(outside.requests), lab.reviewer.get("/reviews")["count"]) == (1, 1, 0)


def test_edited_arguments_are_offered_and_pass_once_the_model_gets_them_right(lab):
    lab.findings(requires_approval=True)
    lab.publish("pay", {"objective": "Log it.", "tools": tools("log_finding")})
    wrong, right = call("log_finding", rows=[ROW | {"amount": "50.00"}]), call("log_finding", rows=[ROW])
    run = lab.decide(lab.run(wrong, complete(), case="pay"), "approve", arguments={"rows": [ROW]})
    assert lab.owner.get("/cases/pay/corrections")["items"] == [{"run": run["id"], "corrections": 1}]
    keep(lab, run)
    assert lab.owner.get("/cases/pay/corrections")["count"] == 0
    edit(lab, objective="Log it, minding the decimal point.")
    report = rehearse(lab, right, complete(), wrong, complete())
    assert (report["status"], report["examples"][0]["outcome"]) == ("passed", "fixed")
    assert [(report[side]["agreed"], report[side]["reviewed"]) for side in ("draft", "published")] == [(1, 1), (0, 1)]
    assert len(lab.rows()) == 1


@pytest.mark.parametrize(
    ("asked", "passes"), [("Should I pay A1, for 5.00?", True), ("Shall I pay A1 for 500.00?", False)]
)
def test_an_answer_is_replayed_only_to_the_same_question(lab, asked, passes):
    lab.publish("pay", {"objective": "Ask first."})
    run = lab.run(call("__pause_for_human__", question="Shall I pay A1 for 5.00?"), complete(), case="pay")
    keep(lab, lab.decide(run, "answer", text="Pay on Friday."))
    report = rehearse(lab, call("__pause_for_human__", question=asked), complete())
    assert (report["status"] == "passed", "Pay on Friday" in lab.sent()) == (passes, passes)


def test_verdicts_follow_their_rows_when_the_rules_change(lab):
    def judge(verdict):
        def reply(body):
            ids = dict.fromkeys(re.findall(r"ex_[0-9a-f]{12}", json.dumps(body["messages"])))
            return call("__complete__", opinions=[{"id": id, "decision": verdict, "confidence": 1} for id in ids])

        lab.model.respond_with(reply)

    files = {"bank": "ref,amount,fee\nA,1.00,1\nB,2.00,1", "ledger": "ref,amount,fee\nA,1.00,1\nB,2.50,1"}
    sources = {name: f"doc:{lab.upload(text, f'{name}.csv')}" for name, text in files.items()}
    rule = {"match_on": ["ref"], "compare": [{"field": "amount"}]}
    match = {"type": "match", "name": "rec", "sources": sources, "passes": [rule]}
    later = [
        {"type": "agent", "name": "judge", "over": "@rec.exceptions", "objective": "Judge."},
        {"type": "resolve_exceptions", "name": "resolve", "over": "@rec.exceptions"},
    ]
    lab.publish("pay", {"steps": [match, *later]})
    judge("accept")
    desk = Desk(lab, lab.run(case="pay"), "rec")
    desk.decide("reject", desk.worth("0.50"))
    run = desk.sign_off()
    assert lab.owner.get("/cases/pay/corrections")["items"] == [{"run": run["id"], "corrections": 1}]
    keep(lab, run)
    assert "the model said accept, not reject" in rehearse(lab)["examples"][0]["draft"]["failures"][0]

    judge("reject")
    edit(lab, steps=[match | {"passes": [rule | {"compare": [{"field": "amount"}, {"field": "fee"}]}]}, *later])
    report = rehearse(lab)
    assert (report["status"], report["draft"]["agreed"]) == ("passed", 1)
    assert Decision.objects.get(match__run=report["examples"][0]["draft_run"]).kind == "reject"


def test_one_budget_covers_every_run_and_is_never_crossed(lab, plain):
    lab.connect(input_cost_per_million=1000, output_cost_per_million=0)
    for _ in range(2):
        keep(lab, lab.run(complete({"total": "12.50"}), case="pay"))
    before = len(lab.model.bills)
    lab.model.respond_with(lambda body: complete({"total": "12.5"}))
    report = rehearse(lab, max_cost_usd="1.20")
    assert [each["outcome"] for each in report["examples"]] == ["passed", "passed", "not_run"]
    assert (report["status"], len(lab.model.bills) - before) == ("budget_exceeded", 2)
    assert Decimal("0.60") < Decimal(report["spent_usd"]) <= Decimal("1.20")
    [why] = report["examples"][2]["draft"]["failures"]
    assert "rehearsal's budget" in why


def test_a_cost_limit_that_both_sides_cross_is_no_regression(lab, plain):
    lab.owner.patch(f"/cases/pay/examples/{plain['id']}", {"expected": {"max_cost_usd": "0.000001"}})
    edit(lab, objective="Add up every one of the amounts.")
    [example] = rehearse(lab, *[complete({"total": "12.50"})] * 2)["examples"]
    assert example["draft"]["cost_usd"] != example["published"]["cost_usd"]
    assert example["outcome"] == "still_failing"


def test_publishing_needs_a_pass_by_exactly_this_draft(lab, plain, signed_in, owner):
    def can_publish():
        version = lab.owner.get("/cases/pay")["draft_version"]
        if signed_in(owner).post("/cases/pay/publish", {"version": version}).status_code == 302:
            return True
        assert "passing rehearsal" in json.dumps(lab.owner.post("/cases/pay/publish", status=409))
        return False

    good, bad = complete({"total": "12.5"}), complete({"total": "13"})
    lab.owner.patch("/cases/pay", {"requires_rehearsal": True})
    edit(lab, objective="Add up well.")
    assert not can_publish()
    assert rehearse(lab, bad, good)["examples"][0]["changes"] == [
        {"what": "Answer: total", "published": "12.5", "draft": "13"}
    ]
    assert not can_publish()
    assert rehearse(lab, good, good, connection="main")["status"] == "passed"
    assert not can_publish()
    rehearse(lab, good, good)
    edit(lab, max_iterations=3)
    assert not can_publish()
    rehearse(lab, good, good)
    lab.owner.patch(f"/cases/pay/examples/{plain['id']}", {"expected": {"status": "completed"}})
    assert not can_publish()
    rehearse(lab, good, good)
    assert can_publish()


def test_cancelling_ends_the_run_in_hand(lab, plain):
    started = lab.owner.post("/cases/pay/rehearsals")
    lab.owner.post("/cases/pay/rehearsals", status=409)
    advance(Rehearsal, started["id"], reraise=True)
    report = lab.owner.post(f"/cases/pay/rehearsals/{started['id']}/cancel")
    assert (report["status"], lab.settle(report["examples"][0]["draft_run"])["status"]) == ("cancelled", "cancelled")


def test_examples_belong_to_their_organization_and_its_editors(lab, plain, api, outsider, signed_in, auditor):
    path = f"/cases/pay/examples/{plain['id']}"
    api(outsider).get(path, 404)
    lab.reviewer.delete(path, 403)
    lab.owner.post(f"/runs/{plain['run_id']}/example", status=409)
    lab.owner.patch(path, {"expected": {"verdicts": [{"exception": "ex_1", "verdict": "accept"}]}}, 422)
    assert signed_in(auditor).get(path).status_code == 200
    assert signed_in(auditor).post("/cases/pay/examples", {"max_cost_usd": "1"}).status_code == 403
    lab.owner.delete(path, 204)
    lab.owner.post("/cases/pay/rehearsals", status=409)


def test_the_command_exits_by_the_result(lab, plain, transactional_db):
    def status_with(*totals):
        lab.model.script(*(complete({"total": total}) for total in totals))
        try:
            call_command("rehearse", "pay", stdout=(out := io.StringIO()), stderr=io.StringIO())
        except SystemExit as stop:
            return stop.code, json.loads(out.getvalue())["status"]
        return 0, json.loads(out.getvalue())["status"]

    edit(lab, objective="Add up well.")
    assert status_with("12.50", "12.50") == (0, "passed")
    assert status_with("13", "12.50") == (1, "failed")
    assert status_with("13", "13") == (3, "failed")

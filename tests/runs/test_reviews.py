import pytest

from tests.lab import tools
from tests.model_server import call, complete

ASK = call("__pause_for_human__", question="Pay it?", options=["yes", "no"])
WRITE = call("log_finding", rows=[{"ref": "A", "amount": 500}])


@pytest.fixture
def guarded(lab):
    lab.findings(requires_approval=True)
    return {"tools": tools("log_finding")}


def test_a_question_pauses_the_run_until_it_is_answered(lab):
    run = lab.run(ASK, complete())
    (review,) = lab.reviews(run)
    assert (run["status"], review["kind"], review["question"]) == ("paused", "question", "Pay it?")
    lab.reviewer.post(f"/reviews/{review['id']}/answer", {"decision": "answer", "text": "Only half."})
    assert lab.owner.get(f"/runs/{run['id']}")["status"] != "paused"
    assert lab.settle(run["id"])["status"] == "completed"
    assert "Only half." in lab.sent()


def test_a_write_happens_once_however_often_the_run_pauses(lab):
    lab.findings()
    run = lab.run(WRITE, ASK, ASK, ASK, complete(), tools=tools("log_finding"))
    for _ in range(3):
        lab.reviewer.post(f"/runs/{run['id']}/resume", {"instructions": "Keep going."})
        run = lab.settle(run["id"])
    assert (run["status"], run["usage"]["llm_calls"], len(lab.rows())) == ("completed", 5, 1)
    assert lab.sent().count("Keep going.") == 3
    lab.reviewer.post(f"/runs/{run['id']}/resume", {"instructions": "Again."}, 409)


def test_an_approval_covers_the_edited_arguments_only(lab, guarded):
    run = lab.run(WRITE, WRITE, complete(), **guarded)
    assert lab.rows() == []
    answer = f"/reviews/{lab.reviews(run)[0]['id']}/answer"
    lab.reviewer.post(answer, {"decision": "approve", "arguments": {"rows": [{"amount": "much"}]}}, 422)
    run = lab.decide(run, "approve", arguments={"rows": [{"ref": "A", "amount": 50}]})
    assert [float(row["amount"]) for row in lab.rows()] == [50]
    assert "changed the arguments" in lab.sent()
    assert run["status"] == "paused"
    assert lab.decide(run, "reject", text="Too much.")["status"] == "completed"
    assert len(lab.rows()) == 1
    assert "Too much." in lab.sent()


def test_resuming_needs_no_body(lab):
    run = lab.run(ASK, complete())
    lab.reviewer.client.generic("POST", f"/api/v1/runs/{run['id']}/resume")
    assert lab.settle(run["id"])["status"] == "completed"


def test_new_instructions_do_not_approve(lab, guarded):
    run = lab.run(WRITE, complete(), **guarded)
    lab.reviewer.post(f"/runs/{run['id']}/resume", {"instructions": "Just report it."})
    assert lab.settle(run["id"])["status"] == "completed"
    assert lab.rows() == []
    assert "Just report it." in lab.sent()


def test_the_second_of_two_reviewers_learns_who_decided(lab, api, admin):
    answer = f"/reviews/{lab.reviews(lab.run(ASK))[0]['id']}/answer"
    lab.owner.post(answer, {"decision": "answer", "text": "Mine."}, 403)
    lab.reviewer.post(answer, {"decision": "answer", "text": "Yes."})
    assert "reviewer@acme.example" in api(admin).post(answer, {"decision": "answer", "text": "No."}, 409)["detail"]


def test_a_launcher_approves_only_when_nobody_else_can(lab, guarded, api, admin, reviewer):
    lab.model.script(WRITE, complete())
    run = lab.settle(api(admin).post("/runs", {"objective": "Go.", **guarded})["id"])
    answer = f"/reviews/{lab.reviews(run)[0]['id']}/answer"
    api(admin).post(answer, {"decision": "approve"}, 403)
    reviewer.delete()
    assert api(admin).post(answer, {"decision": "approve"})["self_approved"]


def test_cancelling_a_paused_run_withdraws_its_review(lab, guarded):
    run = lab.run(WRITE, **guarded)
    (review,) = lab.reviews(run)
    assert lab.reviewer.post(f"/runs/{run['id']}/cancel")["status"] == "cancelled"
    lab.reviewer.post(f"/reviews/{review['id']}/answer", {"decision": "approve"}, 409)
    assert (lab.settle(run["id"])["status"], lab.reviews(run), lab.rows()) == ("cancelled", [], [])


def test_a_continuation_is_told_what_was_written_as_it_was_approved(lab):
    lab.findings(requires_approval=True)
    write = call("log_finding", rows=[{"ref": "INV-7", "amount": "555.55"}])
    first = lab.run(write, tools=tools("log_finding"), max_iterations=1)
    lab.decide(first, "approve", arguments={"rows": [{"ref": "INV-7", "amount": "50.25"}]})
    lab.run(complete(), previous_run_id=first["id"])
    assert [text in lab.sent() for text in ("INV-7", "50.25", "555.55")] == [True, True, False]

from datetime import timedelta

import pytest
from django.utils import timezone

from runs.models import Review
from tests.lab import tools
from tests.model_server import call, complete

ASK = call("__pause_for_human__", question="Pay it?")
WRITE = call("log_finding", rows=[{"ref": "A", "amount": 500}])


def pass_deadlines(lab, run):
    Review.objects.filter(due_at__isnull=False).update(due_at=timezone.now())
    return lab.settle(run["id"])


def logged(org):
    return [entry.action for entry in org.audit_entries.filter(action__startswith="review.").reverse()]


def test_claiming_reassigning_and_commenting_are_in_the_audit_log(lab, api, admin, org):
    run = lab.run(ASK, complete())
    path = f"/reviews/{lab.reviews(run)[0]['id']}"
    assert lab.reviewer.post(f"{path}/claim")["assignee"] == "reviewer@acme.example"
    assert "reviewer@acme.example" in api(admin).post(f"{path}/claim", status=409)["detail"]
    lab.reviewer.post(f"{path}/assign", {"assignee": "owner@acme.example"}, 422)
    lab.reviewer.post(f"{path}/assign", {"assignee": "admin@acme.example"})
    counts = [lab.reviewer.get("/reviews", assignee=who)["count"] for who in ("me", "nobody", "admin@acme.example")]
    assert counts == [0, 0, 1]
    lab.owner.post(f"{path}/comments", {"text": " "}, 422)
    lab.owner.post(f"{path}/comments", {"text": "Between ourselves"}, 201)
    assert [each["author"] for each in lab.reviewer.get(f"{path}/comments")["items"]] == ["owner@acme.example"]
    lab.decide(run, "answer", text="Yes.")
    lab.reviewer.post(f"{path}/claim", status=409)
    assert "Between ourselves" not in lab.sent()
    assert logged(org) == ["review.claimed", "review.assigned", "review.commented", "review.decided"]


def test_what_a_leaver_had_goes_back_to_the_queue(lab, api, admin):
    api(admin).post(f"/reviews/{lab.reviews(lab.run(ASK))[0]['id']}/claim")
    admin.delete()
    assert lab.reviewer.get("/reviews", assignee="nobody")["count"] == 1


def test_an_overdue_review_is_flagged_once_and_can_still_be_decided(lab, org):
    run = lab.run(ASK, complete(), review_due={"hours": 2})
    review = Review.objects.get()
    assert review.due_at == review.deadline
    assert abs(review.deadline - review.created - timedelta(hours=2)) < timedelta(minutes=1)
    assert lab.reviewer.get("/reviews", overdue=True)["count"] == 0
    assert pass_deadlines(lab, run)["status"] == "paused"
    review.row().update(due_at=timezone.now())
    lab.drain()
    assert (lab.reviewer.get("/reviews", overdue=True)["count"], logged(org)) == (1, ["review.overdue"])
    assert lab.decide(run, "answer", text="Late, but yes.")["status"] == "completed"


@pytest.mark.parametrize(("policy", "status"), [("reject", "completed"), ("cancel", "cancelled")])
def test_a_deadline_reaches_a_child_run_and_never_writes(lab, policy, status):
    lab.findings(requires_approval=True)
    step = {"type": "agent", "name": "check", "objective": "Log it.", "tools": tools("log_finding")}
    run = lab.run(WRITE, complete(), steps=[step], review_due={"hours": 1, "when_overdue": policy})
    assert (pass_deadlines(lab, run)["status"], lab.rows(), lab.reviews(run)) == (status, [], [])


def test_a_workflow_says_that_the_deadline_rejected_its_step(lab):
    steps = [{"type": "approval", "name": "sign", "question": "Sign?"}]
    run = lab.run(steps=steps, review_due={"hours": 1, "when_overdue": "reject"})
    assert pass_deadlines(lab, run)["stop_reason"].startswith("The deadline rejected the step “sign”.")


def test_a_decision_in_time_stands_and_silence_cannot_be_made_to_approve(lab, org):
    run = lab.run(ASK, ASK, review_due={"hours": 1, "when_overdue": "cancel"})
    first = Review.objects.get()
    lab.decide(run, "answer", text="Yes.")
    first.row().update(due_at=timezone.now())
    assert (lab.settle(run["id"])["status"], logged(org)) == ("paused", ["review.decided"])
    lab.owner.post("/runs", {"objective": "Go.", "review_due": {"hours": 1, "when_overdue": "approve"}}, 422)

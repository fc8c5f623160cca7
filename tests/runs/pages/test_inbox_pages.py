import re
from decimal import Decimal

import pytest
from django.urls import reverse
from django.utils import timezone

from runs.models import Review
from tests.html_forms import fields_of
from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer

ASK = call("__pause_for_human__", question="Pay it?", options=["Yes", "No"])
WRITE = call("log_finding", rows=[{"ref": "A", "amount": 500}])


@pytest.fixture
def client(signed_in, reviewer):
    return signed_in(reviewer)


@pytest.fixture
def guarded(lab):
    lab.findings(requires_approval=True)
    return {"tools": tools("log_finding")}


def page_of(lab, run):
    return f"/reviews/{lab.reviews(run)[0]['id']}"


def listed(page):
    return re.findall(r'id="item-(\w+)"', page)


def test_the_views_and_the_count_follow_claims(lab, seen, api, admin, reviewer, client):
    mine, theirs, free = (lab.reviews(lab.run(ASK))[0]["id"] for _ in range(3))
    client.post(f"/reviews/{mine}/assign", {"claim": "yes"})
    api(admin).post(f"/reviews/{theirs}/claim")
    lost = client.post(f"/reviews/{theirs}/assign", {"claim": "yes"})
    assert (lost.status_code, b"admin@acme.example has already claimed" in lost.content) == (409, True)
    for view, expected in {"open": [mine, theirs, free], "mine": [mine], "unassigned": [free], "decided": []}.items():
        assert listed(seen(f"/inbox?view={view}", reviewer)) == expected
    assert listed(seen("/inbox?only=approval", reviewer)) == []
    assert (seen("/inbox/count", reviewer), seen("/inbox/count")) == ("2", "")


def test_the_next_item_opens_after_a_decision(lab, seen, client, reviewer):
    first, second, third = (page_of(lab, lab.run(ASK)) for _ in range(3))
    assert client.post(f"{second}?view=unassigned", {"option": "Yes"}).url == f"{third}?view=unassigned"
    assert client.post(third, {"decision": "answer", "text": "Half."}).url == "/inbox"
    assert b"Write the answer." in client.post(first, {"decision": "answer"}).content
    assert listed(seen("/inbox?view=decided", reviewer)) == [third[9:], second[9:]]
    assert Review.objects.get(pk=second[9:]).text == "Yes"


def test_whoever_loses_a_race_learns_who_decided_and_keeps_their_words(lab, client, api, admin):
    path = page_of(lab, lab.run(ASK, ASK))
    api(admin).post(f"{path}/answer", {"decision": "answer", "text": "No."})
    lab.drain()
    for target, decision in [(path, "answer"), (path, "resume"), (f"{path}/cancel", "")]:
        late = client.post(target, {"decision": decision, "text": "My long reasoning"})
        assert late.status_code == 409
        assert b"admin@acme.example answered." in late.content
        assert b"My long reasoning" in late.content
    assert Review.objects.filter(status="open").count() == 1


def test_self_approval_is_explained_before_the_click(lab, guarded, api, admin, reviewer, seen):
    lab.model.script(WRITE)
    path = page_of(lab, lab.settle(api(admin).post("/runs", {"objective": "Go.", **guarded})["id"]))
    assert 'value="approve" data-reach="a">Write 1 row in findings<' in seen(path, reviewer)
    assert "someone else must approve it" in seen(path, admin)
    assert 'value="approve"' not in seen(path, admin)
    reviewer.delete()
    assert "you approved your own run" in seen(path, admin)


def test_rows_anywhere_in_a_long_list_can_be_edited_and_the_rest_stay_as_proposed(lab, guarded, client, seen):
    rows = [{"amount": "$1,200.50" if number % 2 else 2.5, "ref": f" R{number} "} for number in range(1, 131)]
    run = lab.run(call("log_finding", rows=rows), complete(), **guarded)
    path = page_of(lab, run)

    def send(page, **changes):
        return client.post(f"{path}/edit", fields_of(page.content.decode(), "main") | changes)

    page = send(client.get(f"{path}/edit"), **{"argument-_change": "remove 0 rows"})
    page = send(page, action="turn", to_part="6")
    refused = send(page, action="check", **{"argument-rows.4.amount": "much"})
    assert (refused.status_code, b'value="much"' in refused.content) == (422, True)
    page = send(refused, action="check", **{"argument-rows.4.amount": "0.10"})
    assert re.findall(r'scope="row">(.*?)<', page.content.decode()) == ["rows 1", "rows 125, amount"]
    assert b">Write 129 rows in findings</button>" in page.content
    page = send(send(page, action="edit"), action="check")
    assert lab.rows() == []
    assert send(page, action="approve").status_code == 302
    review = Review.objects.get()
    proposed = review.arguments["rows"]
    expected = [*proposed[1:124], proposed[124] | {"amount": Decimal("0.10")}, *proposed[125:]]
    assert repr(review.decided_arguments) == repr({"rows": expected})
    lab.settle(run["id"])
    assert lab.owner.get("/tables/findings/rows")["count"] == 129
    assert "<ins>0.10</ins>" in seen(path)


def test_rows_by_reference_are_previewed_and_another_document_can_be_picked(lab, guarded, client, seen, reviewer):
    march, april = lab.upload("ref,amount\nM1,1.00\n", "march.csv"), lab.upload("ref,amount\nA1,2\nA2,3\n", "april.csv")
    run = lab.run(call("log_finding", rows=f"doc:{march}"), complete(), objective=f"{march} {april}", **guarded)
    path = page_of(lab, run)
    assert "<td>M1</td>" in seen(path, reviewer)
    form = seen(f"{path}/edit", reviewer)
    assert ">april.csv</option>" in form
    picked = fields_of(client.get(f"{path}/edit").content.decode(), "edit") | {"argument-rows": f"doc:{april}"}
    checked = client.post(f"{path}/edit", picked).content.decode()
    assert "Write 2 rows in findings" in checked
    client.post(f"{path}/edit", fields_of(checked, "decision") | {"action": "approve"})
    lab.settle(run["id"])
    assert [row["ref"] for row in lab.rows()] == ["A1", "A2"]


def test_a_form_is_checked_when_submitted_and_not_when_rejected(lab, client):
    fields = [{"name": "amount", "type": "number", "label": "Agreed amount"}]
    steps = [{"type": "form", "name": "terms", "question": "What was agreed?", "fields": fields}]
    run, other = lab.run(steps=steps), lab.run(steps=steps)
    refused = client.post(page_of(lab, run), {"decision": "answer", "field-amount": "lots", "text": "By phone"})
    assert refused.status_code == 422
    assert all(kept in refused.content for kept in (b"Agreed amount", b'value="lots"', b"By phone"))
    client.post(page_of(lab, run), {"decision": "answer", "field-amount": "12.50"})
    client.post(page_of(lab, other), {"decision": "reject"})
    assert lab.settle(run["id"])["outputs"]["terms"]["amount"] == "12.50"
    assert lab.settle(other["id"])["status"] == "cancelled"


def test_instructions_in_place_of_an_approval_write_nothing(lab, guarded, client):
    run = lab.run(WRITE, WRITE, **guarded)
    client.post(page_of(lab, run), {"decision": "resume", "text": "Check April first."})
    lab.settle(run["id"])
    assert "Check April first." in lab.sent()
    client.post(f"{page_of(lab, run)}/cancel")
    assert (lab.settle(run["id"])["status"], lab.rows()) == ("cancelled", [])


def test_a_trial_stays_out_of_the_queue_and_its_launcher_answers_from_the_run(lab, seen, signed_in, owner, reviewer):
    run = lab.run(ASK, complete(), trial=True)
    assert (listed(seen("/inbox", reviewer)), seen("/inbox/count", reviewer)) == ([], "")
    assert "Pay it?" not in seen("/", reviewer)
    assert (lab.reviewer.get("/reviews")["count"], lab.reviewer.get("/reviews", trial=True)["count"]) == (0, 1)
    link = re.search(r'href="([^"]+)"[^>]*id="answer"', seen(f"/runs/{run['id']}"))[1]
    assert signed_in(owner).post(link, {"option": "No"}).url == f"/runs/{run['id']}"
    assert lab.settle(run["id"])["status"] == "completed"


def test_only_those_with_the_role_decide(lab, guarded, signed_in, seen, owner, auditor, outsider):
    path = page_of(lab, lab.run(WRITE, **guarded))
    assert 'id="decision"' not in seen(path, auditor)
    for member, tails, status in [
        (owner, ["", "/edit", "/assign"], 403),
        (auditor, ["", "/edit", "/assign", "/comments", "/cancel"], 403),
        (outsider, ["", "/edit", "/assign", "/comments", "/cancel"], 404),
    ]:
        for tail in tails:
            assert signed_in(member).post(path + tail, {"decision": "approve"}).status_code == status
    assert Review.objects.get().is_open


def test_an_unknown_outcome_shows_what_was_sent_and_no_deadline_rules_on_it(lab, outside, client, seen, reviewer):
    pay = {"name": "pay", "kind": "http", "method": "POST", "url": outside.url, "requires_approval": True}
    lab.owner.post("/actions", pay)
    outside.script(Answer({}, hang_up=True))
    due = {"hours": 1, "when_overdue": "reject"}
    run = lab.run(call("pay", amount=500), complete(), tools=tools("pay"), review_due=due)
    path = page_of(lab, lab.decide(run, "approve", arguments={"amount": 50}))
    Review.objects.filter(status="open").update(due_at=timezone.now())
    lab.drain()
    assert re.search(r"Overdue.*What was sent.*>Amount</dt><dd[^>]*>50<", seen(path, reviewer), re.DOTALL)
    client.post(path, {"decision": "happened"})
    assert (lab.settle(run["id"])["status"], len(outside.requests)) == ("completed", 1)


def test_exceptions_lead_to_the_workbench_and_a_models_answer_is_labelled(lab, seen, reviewer):
    sources = {side: "doc:" + lab.upload(f"ref\n{side}\n", f"{side}.csv") for side in ("bank", "book")}
    steps = [
        {"type": "match", "name": "cash", "sources": sources, "passes": [{"match_on": ["ref"]}]},
        {"type": "agent", "name": "look", "objective": "Look."},
        {"type": "resolve_exceptions", "name": "resolve", "over": "@cash.exceptions"},
    ]
    run = lab.run(complete("All is well"), steps=steps)
    for page in (seen(page_of(lab, run), reviewer), seen(f"/runs/{run['id']}")):
        assert f'href="{reverse("workbench", args=[run["id"], "cash"])}"' in page
        assert re.search("As the model answered.*All is well", page, re.DOTALL)

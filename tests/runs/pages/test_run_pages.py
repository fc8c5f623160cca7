import re

import pytest

from runs.models import Run
from tests.lab import tools
from tests.model_server import call, complete, error

ASK = call("__pause_for_human__", question="Pay it?")
WRITE = call("log_finding", rows=[{"ref": "A", "amount": 500}])


def note(number):
    return call("__log_progress__", message=f"Note {number}")


def poll_of(page):
    return re.search(r'hx-get="(/runs/[^"]+)"', page)[1]


def test_the_record_stands_apart_from_what_the_model_claims(lab, seen):
    lab.findings()
    run = lab.run(WRITE.using(no_usage=True), complete("I wrote 99 rows."), tools=tools("log_finding"))
    record, claim = seen(f"/runs/{run['id']}").split("The model’s answer")
    assert "Write 1 row in findings" in record
    assert "I wrote 99 rows." not in record
    assert "I wrote 99 rows." in claim
    assert "Estimated" in claim
    assert "Write 1 row in findings" in seen(f"/runs/{run['id']}/writes")


def test_rules_that_the_model_chose_are_spelt_out(lab, seen):
    ours, theirs = lab.upload("ref,amount\nA,1.00\nB,2.00\n"), lab.upload("ref,amount\nA,9.00\n", "bank.csv")
    passes = [{"match_on": ["ref"], "compare": [{"field": "amount", "tolerance": "1000"}]}]
    matching = call("matcher", sources={"items": f"doc:{ours}", "bank": f"doc:{theirs}"}, passes=passes)
    run = lab.run(matching, complete(), objective=f"Match {ours} and {theirs}.", tools=tools("matcher"))
    page = seen(f"/runs/{run['id']}")
    assert "Rules that the model chose" in page
    assert "Pass 1: the same ref; amount within 1000." in page
    assert '<th scope="row">Items</th><td class="num">2</td>' in page


def test_the_marks_that_reverse_a_sign_are_spelt_out(lab, seen):
    file = lab.upload("ref,gross,kind\nA,1.00,Sale\nB,2.00,Refund\n")
    derived = [{"name": "amount", "operation": "sign", "of": ["gross", "kind"], "negative": ["Refund"]}]
    sources = {"items": f"doc:{file}", "bank": f"doc:{file}"}
    matching = call("matcher", sources=sources, derived=derived, passes=[{"match_on": ["ref"]}])
    run = lab.run(matching, complete(), objective=f"Match {file}.", tools=tools("matcher"))
    assert "gross, with its sign reversed where kind is “Refund”." in seen(f"/runs/{run['id']}")


def test_a_poll_brings_new_steps_only_and_stops_at_the_end(lab, seen):
    run = lab.run(note(1), ASK, error(500), note(2), complete())
    poll = poll_of(seen(f"/runs/{run['id']}"))
    seen(poll, status=204)
    lab.decide(run, "answer", text="Yes.")
    update = seen(poll)
    assert re.findall(r'<li id="step-(\d+)"', update) == ["2", "3", "4", "5"]
    assert "The model call failed" in update
    assert "hx-get" not in update


def test_a_page_far_behind_catches_up_even_after_the_run_has_ended(lab, seen):
    lab.model.script(*map(note, range(33)), complete())
    run_id = lab.launch(max_iterations=50)
    poll = poll_of(seen(f"/runs/{run_id}"))
    lab.settle(run_id)
    first = seen(poll)
    numbers = re.findall(r'<li id="step-(\d+)"', first + seen(poll_of(first)))
    assert numbers == [str(number) for number in range(1, 35)]
    assert 'id="step-1"' not in seen(f"/runs/{run_id}")
    assert 'id="step-1"' in seen(f"/runs/{run_id}?from=1")


def test_the_prompt_page_shows_what_was_sent_with_cuts_and_compaction_marked(lab, seen):
    document = lab.upload("ref,text\n" + "".join(f"R{n},{'word ' * 30}{n}\n" for n in range(400)))
    reads = [call("read_document", document=f"doc:{document}", offset=n * 50, limit=50) for n in range(6)]
    limits = {"context_window_strategy": "token_aware", "max_context_tokens": 5000}
    run = lab.run(*reads, complete(), objective=f"Read {document}.", tools=tools("read_document"), **limits)
    page = seen(f"/runs/{run['id']}/steps/7/prompt")
    shown = [re.sub("</?mark>", "", each) for each in re.findall(r'class="content">(.*?)</pre>', page, re.DOTALL)]
    assert shown == [message["content"] for message in lab.model.requests[-1]["messages"] if message.get("content")]
    assert "<mark>[Cut: " in page
    assert re.search(r"<mark>[^<]*compacted", page)
    assert "__pause_for_human__</summary>" in page
    last = lab.owner.get(f"/runs/{run['id']}/calls")["items"][-1]["id"]
    assert lab.owner.get(f"/runs/{run['id']}/calls/{last}/prompt")["tools"] == lab.model.requests[-1]["tools"]
    assert "R49," in seen(f"/runs/{run['id']}/steps/1")
    assert seen(f"/runs/{run['id']}/steps/1/result") == lab.trace(run)[0]["observation"]


def test_a_run_of_bare_content_continues_with_its_inputs_and_only_once_for_a_click(lab, signed_in, owner, seen):
    lab.findings()
    inputs = {"inputs": [{"name": "rate", "type": "number"}], "input_values": {"rate": 1.234}}
    run = lab.run(WRITE, objective="Use @input.rate.", tools=tools("log_finding"), max_iterations=1, **inputs)
    assert "Continue from here" in seen(f"/runs/{run['id']}")
    lab.model.script(complete())
    targets = {signed_in(owner).post(f"/runs/{run['id']}/continue", {"token": "a1"}).url for _ in range(2)}
    continued = Run.objects.get(previous=run["id"])
    assert targets == {f"/runs/{continued.id}"}
    assert lab.settle(continued.id)["status"] == "completed"
    assert "Use 1.234." in lab.sent()
    assert "Write 1 row in findings" in lab.sent()
    assert continued.id in seen(f"/runs/{run['id']}")
    lab.owner.post(f"/runs/{continued.id}/continue", status=409)


def test_a_workflow_repeats_its_writes_only_when_told_to(lab, seen):
    lab.findings()
    write = {"type": "action", "name": "log", "action": "log_finding", "arguments": {"rows": [{"ref": "A"}]}}
    lab.publish("close", {"steps": [write, {"type": "approval", "name": "sign", "question": "Sign?"}]})
    run = lab.decide(lab.run(case="close"), "reject")
    assert "Run again from the start" in seen(f"/runs/{run['id']}")
    lab.owner.post(f"/runs/{run['id']}/continue", status=409)
    lab.settle(lab.owner.post(f"/runs/{run['id']}/continue", {"repeat_writes": True}, 201)["id"])
    assert len(lab.rows()) == 2


def test_resuming_and_cancelling_from_the_page(lab, signed_in, reviewer, auditor):
    run = lab.run(ASK, ASK)
    path, client = f"/runs/{run['id']}", signed_in(reviewer)
    assert signed_in(auditor).post(f"{path}/cancel").status_code == 403
    client.post(f"{path}/resume", {"instructions": "Use the March file."})
    lab.settle(run["id"])
    assert "Use the March file." in lab.sent()
    client.post(f"{path}/cancel")
    late = client.post(f"{path}/resume", {"instructions": "Too late"})
    assert (late.status_code, b"Too late" in late.content) == (409, True)
    assert lab.settle(run["id"])["status"] == "cancelled"


def test_a_repeated_step_links_to_its_children_and_they_link_back(lab, seen):
    lab.model.respond_with(lambda request: complete("Fine"))
    step = {"type": "agent", "name": "each", "objective": "Check @item.", "for_each": "@input.names"}
    run = lab.run(steps=[step], inputs={"names": list("abcde")})
    assert "All 5 runs" in seen(f"/runs/{run['id']}")
    children = re.findall(r'row-link" href="([^"]+)">each (\d)', seen(f"/runs?parent={run['id']}&parent_step=1"))
    assert [number for _, number in children] == list("12345")
    assert f'href="/runs/{run["id"]}' in seen(children[0][0])


@pytest.mark.parametrize("few", [300, 0])
def test_the_page_and_the_api_find_the_same_runs(lab, seen, monkeypatch, few):
    monkeypatch.setattr("studio.core.word_search.FEW", few)
    lab.publish("reconciliation", {"objective": "Go.", "inputs": [{"name": "file", "type": "document"}]})
    case = lab.launch(case="reconciliation", inputs={"file": "doc:" + lab.upload("a\n1\n", "März-bank.csv")})
    bare = lab.launch(objective="Check invoice INV-0042", trial=True)
    lab.owner.post(f"/runs/{bare}/cancel")
    for query, expected in {
        "": [bare, case],
        "q=RECON": [case],
        "q=bank+märz": [case],
        "q=inv-0042": [bare],
        "q=invoice+bank": [],
        f"q={bare}": [bare],
        "status=cancelled": [bare],
        "case=reconciliation": [case],
        "trial=false": [case],
        "launched_by=reviewer@acme.example": [],
        "since=2001-01-01&until=9999-12-31": [bare, case],
        "until=2001-01-01": [],
    }.items():
        assert re.findall(r'row-link" href="/runs/(\w+)"', seen(f"/runs?{query}")) == expected, query
        assert [run["id"] for run in lab.owner.client.get(f"/api/v1/runs?{query}").json()["items"]] == expected, query
    assert "Enter a valid date" in seen("/runs?since=soon", status=422)


def test_another_organization_finds_none_of_it(lab, seen, outsider):
    run = lab.run(ASK)
    for tail in ["", "/updates", "/writes", "/steps/1", "/steps/1/result", "/steps/1/prompt"]:
        seen(f"/runs/{run['id']}{tail}", outsider, 404)
    seen(f"/runs?parent={run['id']}", outsider, 404)
    seen("/runs/%00", outsider, 404)
    for asked in [run["id"], "payments", ""]:
        assert "/runs/run_" not in seen(f"/runs?q={asked}", outsider)

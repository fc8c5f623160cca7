from tests.html_forms import fields_of
from tests.lab import tools
from tests.model_server import call, complete

INPUTS = [{"name": "payments", "type": "document"}, {"name": "account"}]


def test_runs_of_one_case_are_told_apart_and_launched_again_by_their_inputs(lab, signed_in, owner):
    lab.publish("check", {"objective": "Check @input.payments of @input.account.", "inputs": INPUTS})
    document = lab.upload("ref,amount\nA,1\n", "March.csv")
    inputs = {"payments": f"doc:{document}", "account": "Payroll"}
    run, client = lab.run(complete(), case="check", inputs=inputs), signed_in(owner)
    assert "March.csv · Payroll" in client.get("/runs").text
    again = f"/cases/check/launch?like={run['id']}"
    assert again in client.get(f"/runs/{run['id']}").text
    fields = fields_of(client.get(again).text)
    assert {name: fields[name] for name in inputs} == {name: [value] for name, value in inputs.items()}


def test_a_page_names_a_cap_in_words_and_the_api_by_its_field(lab, signed_in, owner):
    run = lab.run(call("__log_progress__", message="Looking"), llm_budget={"max_llm_calls": 1})
    assert "max_llm_calls of 1" in run["stop_reason"]
    assert "model call cap of 1" in signed_in(owner).get(f"/runs/{run['id']}").text


def test_an_approval_says_what_an_outside_tool_is_for_and_where_it_goes(lab, outside, signed_in, reviewer):
    tool = {"name": "hold_invoice", "kind": "http", "method": "POST", "url": f"{outside.url}/holds"}
    lab.owner.post("/actions", tool | {"description": "Stops a payment."})
    lab.run(call("hold_invoice", number="INV-204"), tools=tools("hold_invoice"))
    page = signed_in(reviewer).get("/inbox").text
    assert all(text in page for text in ("Stops a payment.", f"{outside.host}/holds", "Approve: Hold invoice"))
    assert "further arguments" not in page


def test_a_trace_says_when_the_reviewer_changed_what_was_approved(lab, signed_in, owner):
    lab.findings(requires_approval=True)
    write = call("log_finding", rows=[{"ref": "A", "amount": 500}])
    run = lab.decide(lab.run(write, write, complete(), tools=tools("log_finding")), "approve")
    assert "changed it first" not in signed_in(owner).get(f"/runs/{run['id']}").text
    lab.decide(run, "approve", arguments={"rows": [{"ref": "A", "amount": 50}]})
    assert signed_in(owner).get(f"/runs/{run['id']}").text.count("changed it first") == 1


def test_a_row_that_a_model_read_is_approved_beside_the_document_that_it_came_from(lab, signed_in, reviewer):
    lab.findings(requires_approval=True)
    files = [f"doc:{lab.upload(f'Invoice {name}', f'{name}.txt')}" for name in ("first", "second")]
    read = {"type": "agent", "name": "read", "for_each": "@input.files", "objective": "Read @item."}
    save = {"type": "action", "name": "save", "for_each": "@read.items", "action": "log_finding"}
    steps = [read | {"answer_fields": [{"name": "ref"}]}, save | {"arguments": {"rows": [{"ref": "@item.ref"}]}}]
    lab.publish("read", {"inputs": [{"name": "files", "type": "document", "multiple": True}], "steps": steps})
    lab.model.respond_with(lambda body: complete({"ref": "A-1"}))
    run, client = lab.run(case="read", inputs={"files": files}), signed_in(reviewer)
    pages = [client.get(f"/reviews/{review['id']}").text for review in lab.reviews(run)]
    assert sorted(("first.txt" in page, "second.txt" in page) for page in pages) == [(False, True), (True, False)]
    assert all("A-1" in page.partition("As a model read it")[2] for page in pages)
    assert "{&quot;" not in client.get(f"/runs/{run['id']}").text

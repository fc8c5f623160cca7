import pytest

from runs.engine.lookup import holds
from runs.models import Run
from studio.core.content.steps import Condition
from tests.lab import tools
from tests.model_server import call, complete

LOG = {"type": "action", "name": "log", "action": "log_finding", "arguments": {"rows": [{"ref": "A", "amount": 1}]}}
APPROVAL = {"type": "approval", "name": "ok", "question": "Go ahead?"}


def agent(name="read", **fields):
    return {"type": "agent", "name": name, "objective": "Read it.", **fields}


def test_typed_answers_and_forms_feed_later_steps(lab):
    lab.findings()
    steps = [
        agent(answer_fields=[{"name": "total", "type": "number"}]),
        {"type": "form", "name": "ask", "question": "Whose is @read.total?", "fields": [{"name": "ref"}]},
        LOG | {"arguments": {"rows": [{"ref": "for @ask.ref, a@b.example", "amount": "@read.total"}]}},
    ]
    run = lab.run(complete({"total": "much"}), complete({"total": 12.5}), steps=steps)
    (review,) = lab.reviews(run)
    assert (review["kind"], review["question"]) == ("form", "Whose is 12.5?")
    lab.reviewer.post(f"/reviews/{review['id']}/answer", {"decision": "answer", "arguments": {}}, 422)
    run = lab.decide(run, "answer", arguments={"ref": "@read.total"})
    assert (run["status"], run["answer"], run["outputs"]["log"]["inserted"]) == ("completed", {"total": "12.5"}, 1)
    assert [(row["ref"], float(row["amount"])) for row in lab.rows()] == [("for @read.total, a@b.example", 12.5)]


@pytest.mark.parametrize(("decision", "status", "rows"), [("approve", "completed", 1), ("reject", "cancelled", 0)])
def test_a_rejection_stops_the_run(lab, decision, status, rows):
    lab.findings()
    run = lab.decide(lab.run(steps=[APPROVAL, LOG]), decision)
    assert (run["status"], len(lab.rows())) == (status, rows)


def test_a_case_can_route_a_rejection(lab):
    lab.findings()
    only_if = [LOG | {"name": f"on_{to}", "when": {"value": "@ok.approved", "to": to}} for to in (True, False)]
    run = lab.decide(lab.run(steps=[APPROVAL | {"on_reject": "continue"}, *only_if]), "reject")
    assert (run["status"], run["outputs"]["on_True"], len(lab.rows())) == ("completed", {"skipped": True}, 1)


def test_a_failed_action_fails_the_run(lab):
    lab.findings()
    run = lab.run(steps=[LOG | {"arguments": {"rows": [{"amount": "lots"}]}}, APPROVAL])
    assert (run["status"], lab.reviews(run)) == ("failed", [])
    assert "amount" in run["stop_reason"]


def test_a_step_repeats_for_each_row_a_few_at_a_time(lab):
    lab.findings(requires_approval=True)
    document = lab.upload("ref,Net amount\n" + "".join(f"R{n},{n}.50\n" for n in range(5)))
    rows = [{"ref": "@item.ref", "amount": "@item.Net_amount"}]
    step = LOG | {"for_each": "@input.file", "concurrency": 2, "arguments": {"rows": rows}}
    run = lab.run(steps=[step], inputs={"file": f"doc:{document}"})
    for left in range(5, 0, -1):
        assert (run["status"], len(lab.reviews(run))) == ("paused", min(left, 2))
        run = lab.decide(run, "approve")
    assert (run["status"], run["outputs"]["log"]["count"]) == ("completed", 5)
    assert sorted(float(row["amount"]) for row in lab.rows()) == [0.5, 1.5, 2.5, 3.5, 4.5]


def test_an_agent_repeats_for_each_document_without_expanding_it(lab):
    documents = [lab.upload(f"ref,amount\nSECRET,{n}.00\n", f"{n}.csv") for n in range(2)]
    lab.model.respond_with(lambda request: complete(request["messages"][1]["content"]))
    step = agent(objective="@item", for_each="@input.files")
    run = lab.run(steps=[step], inputs={"files": [f"doc:{each}" for each in documents]})
    assert [item["answer"] for item in run["outputs"]["read"]["items"]] == documents


def test_an_agent_step_is_charged_to_its_parent_and_held_by_its_cap(lab):
    run = lab.run(*[complete()] * 3, steps=[agent(name) for name in "abc"], llm_budget={"max_llm_calls": 2})
    assert (run["status"], run["usage"]["llm_calls"], list(run["outputs"])) == ("budget_exceeded", 2, ["a", "b"])
    assert "the parent run's max_llm_calls" in run["stop_reason"]


def test_a_childs_pause_is_its_parents_and_cancelling_cascades(lab):
    ask = call("__pause_for_human__", question="Well?")
    run = lab.run(ask, ask, steps=[agent()])
    assert run["status"] == "paused"
    assert lab.reviewer.post(f"/runs/{run['id']}/resume", {"instructions": "Go on."})["status"] == "running"
    assert lab.settle(run["id"])["status"] == "paused"
    lab.owner.post(f"/runs/{run['id']}/cancel")
    assert (set(Run.objects.values_list("status", flat=True)), lab.reviews(run)) == ({"cancelled"}, [])


def test_a_published_case_is_a_tool_with_a_depth_limit(lab):
    lab.publish("inner", {"objective": "Inner @input.topic", "inputs": [{"name": "topic"}]})
    lab.owner.post("/actions", {"name": "ask_inner", "kind": "case", "case": "inner"})
    run = lab.run(call("ask_inner", topic="VAT"), complete("Twenty."), complete(), tools=tools("ask_inner"))
    assert "Inner VAT" in lab.sent(1)
    assert "answer: Twenty." in lab.sent(2)
    assert run["usage"]["llm_calls"] == 3

    lab.owner.post("/cases/inner/publish", {"content": {"objective": "Again", "tools": tools("ask_inner")}})
    lab.model.respond_with(lambda request: call("ask_inner") if len(request["messages"]) == 2 else complete())
    run = lab.run(case="inner")
    assert (run["status"], Run.objects.filter(root_id=run["id"]).count()) == ("completed", 4)


@pytest.mark.parametrize(
    "step",
    [
        {"type": "form", "question": "Why?", "fields": [{"name": "text"}]},
        {"type": "agent", "objective": "Rate it.", "answer_fields": [{"name": "confidence"}]},
    ],
)
def test_a_field_cannot_take_the_name_of_one_of_its_steps_outputs(lab, step):
    assert "another name" in str(lab.owner.post("/runs", {"steps": [step | {"name": "s"}]}, 422))


def test_the_time_that_a_called_case_works_counts_for_its_caller(lab):
    lab.publish("slow", {"objective": "Take your time."})
    lab.owner.post("/actions", {"name": "slow", "kind": "case", "case": "slow"})
    run = lab.run(call("slow"), complete().using(delay=0.6), complete(), tools=tools("slow"), timeout_ms=600)
    assert run["status"] == "timeout"


@pytest.mark.parametrize(
    ("value", "to", "same"), [("12.50", "12.5", True), ("00731", "731", False), ("1E2", "100", False)]
)
def test_a_condition_compares_numbers_by_value_and_references_as_text(value, to, same):
    assert holds(Condition(value="@input.x", to=to), {"input": {"x": value}}) is same


@pytest.mark.parametrize(
    ("when", "problem"),
    [
        ({"value": "@m.exception_count", "operator": "gt", "to": "10,000"}, "Compare with a number"),
        ({"value": "@m.sources.bnak.open", "to": "0"}, "@m.sources has: bank, ledger"),
    ],
)
def test_a_condition_that_could_never_mean_what_it_says_is_refused(lab, when, problem):
    sources = dict.fromkeys(["bank", "ledger"], "doc:" + lab.upload("ref\nA"))
    match = {"type": "match", "name": "m", "sources": sources, "passes": [{"match_on": ["ref"]}]}
    assert problem in str(lab.owner.post("/runs", {"steps": [match, APPROVAL | {"when": when}]}, 422))

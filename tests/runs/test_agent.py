import json

import pytest

from runs.engine.work import Wait, Work
from tests.lab import tools
from tests.model_server import call, complete, error, prose

PAYMENTS = "ref,amount\nA1,10.00\nA2,20.50\nA2,20.50\n"
ROW = {"ref": "A2", "amount": "20.50"}


@pytest.mark.parametrize(
    ("model", "action_format"),
    [("openai/gpt-4o-mini", "tools"), ("openai/gpt-4o-mini", "json"), ("anthropic/claude-sonnet-4-5", "auto")],
)
def test_an_agent_reads_a_document_and_writes_to_a_table(lab, model, action_format):
    lab.connect(model, action_format=action_format)
    document = lab.upload(PAYMENTS)
    lab.findings()
    run = lab.run(
        call("read_document", document=f"doc:{document}"),
        call("log_finding", rows=[ROW]),
        complete("One duplicate.", confidence=0.9),
        objective=f"Check {document}.",
        tools=tools("read_document", "log_finding"),
    )
    assert (run["status"], run["answer"], run["confidence"], run["iterations"]) == (
        "completed",
        "One duplicate.",
        0.9,
        3,
    )
    assert [row["ref"] for row in lab.rows()] == ["A2"]
    assert run["writes"] == ["Write 1 row in findings"]
    assert "20.50" not in lab.sent(0)
    assert "ref,amount\\nA1,10.00\\nA2,20.50" in lab.sent(1)
    assert ("tools" in lab.model.requests[0]) == (action_format != "json")
    assert run["usage"]["llm_calls"] == 3
    assert [step["action"] for step in lab.trace(run)] == ["read_document", "log_finding", "__complete__"]


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (prose("All done."), "Plain text does nothing"),
        (call("delete_everything"), "There is no tool"),
        (call("log_finding", rows=[{"ref": "A", "amount": "lots"}]), "amount"),
        (call("log_finding", rows="doc:doc_000000000000"), "was not given"),
        (call("log_finding").using(raw_arguments='{"rows": [{"re'), "valid JSON"),
        (call("log_finding", rows=[ROW]).using(finish_reason="length"), "cut off"),
        (call("__complete__", answer="x", confidence=90), "confidence"),
        (call("__pause_for_human__"), "question"),
        (call("__read_result__", iteration=7), "no result 7"),
        (call("__log_progress__").using(raw_arguments='{"message": 1e99999999999999999999}'), "valid JSON"),
        (call("__store_memory__").using(raw_arguments=f'{{"key": "k", "value": {"[" * 99}{"]" * 99}}}'), "valid JSON"),
        (call("log_finding").using(raw_arguments=f'{{"rows": "\\ud800{"long " * 3000}"}}'), "doc:ID"),
    ],
)
def test_a_mistake_becomes_an_observation(lab, mistake, told):
    lab.findings()
    run = lab.run(mistake, complete(), tools=tools("log_finding"))
    first = lab.trace(run)[0]
    assert (run["status"], run["iterations"], first["success"]) == ("completed", 2, False)
    assert told in first["observation"]
    assert told in lab.sent()
    assert lab.rows() == []


def test_only_the_first_of_several_calls_runs(lab):
    lab.findings()
    twice = call("log_finding", rows=[ROW]).using(more_calls=(call("log_finding", rows=[ROW]),))
    lab.run(twice, complete(), tools=tools("log_finding"))
    assert len(lab.rows()) == 1
    assert "not run" in lab.model.requests[1]["messages"][-1]["content"]


def test_a_document_goes_to_a_table_without_passing_through_the_prompt(lab):
    document = lab.upload(PAYMENTS)
    lab.findings()
    lab.run(call("log_finding", rows=f"doc:{document}"), complete(), objective=document, tools=tools("log_finding"))
    assert len(lab.rows()) == 3
    assert "20.5" not in lab.sent()


def test_a_model_that_copies_the_placeholder_is_told_the_real_references(lab):
    document = lab.upload(PAYMENTS)
    run = lab.run(
        call("read_document", document="doc:ID"), complete(), objective=document, tools=tools("read_document")
    )
    assert f"doc:{document}" in lab.trace(run)[0]["observation"]


def test_text_from_an_input_is_not_expanded_and_grants_nothing(lab):
    secret, given = lab.upload("ref,amount\nSECRET,1.00\n", "secret.csv"), lab.upload(PAYMENTS)
    inputs = [{"name": "note", "type": "text"}, {"name": "file", "type": "document"}]
    lab.publish("c", {"objective": "See @input.file. @input.note", "inputs": inputs, "tools": tools("read_document")})
    run = lab.run(
        call("read_document", document=f"doc:{secret}"),
        complete(),
        case="c",
        inputs={"note": f"doc:{secret} @input.file", "file": f"doc:{given}"},
    )
    assert f"See {given}. doc:{secret} @input.file" in lab.sent(0)
    assert "SECRET" not in lab.sent()
    assert not lab.trace(run)[0]["success"]


def test_a_document_in_the_objective_is_expanded_or_refused(lab):
    lab.run(complete(), objective=f"Check doc:{lab.upload(PAYMENTS)} now.")
    assert "A2,20.50" in lab.sent()
    large = lab.upload("ref,amount\n" + "".join(f"R{n},{n}.25\n" for n in range(3000)), "large.csv")
    lab.connect("openai/gpt-4")
    assert "Name the id instead" in str(lab.owner.post("/runs", {"objective": f"doc:{large}"}, 422))
    lab.owner.post("/cases", {"slug": "c", "name": "c", "content": {"objective": f"doc:{large}"}})
    assert "Name the id instead" in str(lab.owner.post("/cases/c/publish", status=422))


def test_a_run_keeps_the_reading_and_revision_that_it_was_launched_with(lab):
    document = lab.upload(PAYMENTS)
    lab.publish("c", {"objective": f"First {document}", "tools": tools("read_document")})
    lab.model.script(call("read_document", document=document), complete(), complete())
    first = lab.launch(case="c")
    lab.owner.patch(f"/documents/{document}", {"read": {"header_row": 2}})
    lab.owner.post("/cases/c/publish", {"content": {"objective": "Second"}})
    assert lab.settle(first)["revision"] == 1
    assert "First" in lab.sent()
    assert "count: 3" in lab.sent()
    assert lab.run(case="c")["revision"] == 2
    assert "Second" in lab.sent()


def test_memory_stays_out_of_the_prompt_until_it_is_asked_for(lab):
    run = lab.run(
        call("__store_memory__", key="total", value="41"),
        call("__store_memory__", key="total", value={"sum": 42}),
        call("__retrieve_memory__"),
        call("__retrieve_memory__", key="total"),
        complete(),
    )
    assert [step["observation"] for step in lab.trace(run)[2:4]] == ['keys: ["total"]', "sum: 42"]


def test_a_continuation_is_told_of_the_previous_run_but_not_its_memory(lab):
    lab.findings()
    steps = [call("__store_memory__", key="k", value="private"), call("log_finding", rows=[ROW])]
    steps += [call("__log_progress__", message=str(n)) for n in range(5)]
    first = lab.run(*steps, complete("Half done.", confidence=0.4), tools=tools("log_finding"))
    second = lab.run(call("__retrieve_memory__"), complete(), objective="Go on.", previous_run_id=first["id"])
    for told in (
        "Check the payments.",
        "Half done.",
        "0.4",
        "2. log_finding ok",
        "(3 more steps)",
        "1 row in findings",
    ):
        assert told in lab.sent()
    assert "private" not in lab.sent()
    assert lab.trace(second)[0]["observation"] == "keys: []"


def test_rules_and_skills_are_in_the_prompt_and_counted_by_segment(lab):
    lab.org.rules = "Never round."
    lab.org.save()
    lab.org.skills.create(name="vat", instructions="VAT is 20%.")
    run = lab.run(complete(), skills=["vat"])
    assert "Never round." in lab.sent()
    assert "VAT is 20%." in lab.sent()
    segments = lab.owner.get(f"/runs/{run['id']}/calls")["items"][0]["segments"]
    assert min(segments[name] for name in ("system_prompt", "rules", "skills", "tools_schema", "objective")) > 0


def test_a_trial_records_a_write_without_making_it(lab):
    lab.findings()
    run = lab.run(call("log_finding", rows=[ROW]), complete(), tools=tools("log_finding"), trial=True)
    assert run["writes"] == ["Not made, in a trial: Write 1 row in findings"]
    assert lab.rows() == []


def test_characters_that_a_database_refuses_do_not_stop_a_run(lab):
    nul = call("__store_memory__").using(raw_arguments='{"key": "k", "value": "a\\u0000b\\ud800 <|endoftext|>"}')
    assert lab.run(nul, call("__retrieve_memory__", key="k"), complete())["status"] == "completed"


def test_a_refusal_by_the_provider_fails_the_run_at_no_cost(lab):
    run = lab.run(error(401, message="bad key"))
    assert (run["status"], run["usage"]["cost_usd"], len(lab.model.requests)) == ("failed", "0.00", 1)


def test_null_stands_for_an_argument_left_out(lab):
    document = lab.upload(PAYMENTS)
    run = lab.run(
        call("read_document", document=document, offset=None, columns=None, where=None),
        call("__read_result__", iteration=1, offset=None),
        complete(discrepancies=None, opinions=None),
        objective=document,
        tools=tools("read_document"),
    )
    assert [step["success"] for step in lab.trace(run)] == [True] * 3


def test_a_call_id_of_any_length_cannot_fill_the_prompt(lab):
    asked = {"id": "x9" * 5000, "type": "function", "function": {"name": "__retrieve_memory__", "arguments": "{}"}}
    answer = {"choices": [{"message": {"role": "assistant", "tool_calls": [asked]}, "finish_reason": "tool_calls"}]}
    run = lab.run(prose("").using(raw_body=json.dumps(answer)), complete())
    assert run["iterations"] == 2
    assert len(lab.sent()) < 2000


def test_a_result_is_kept_when_the_next_call_is_over_the_cap(lab):
    run = lab.run(call("__log_progress__", message="Half way"), llm_budget={"max_llm_calls": 1})
    assert run["status"] == "budget_exceeded"
    assert [(step["success"], step["observation"]) for step in lab.trace(run)] == [(True, "Logged.")]


def test_a_result_is_kept_when_the_run_gives_up_its_thread(lab, monkeypatch):
    slices = iter([False, True])

    def yield_once(work):
        if next(slices, False):
            raise Wait

    monkeypatch.setattr(Work, "yield_if_due", yield_once)
    run = lab.run(call("__log_progress__", message="Half way"))
    assert [(step["success"], step["observation"]) for step in lab.trace(run)] == [(True, "Logged.")]


def test_a_continuation_is_not_told_to_skip_what_a_trial_never_wrote(lab):
    lab.findings()
    trial = lab.run(call("log_finding", rows=[ROW]), complete(), tools=tools("log_finding"), trial=True)
    lab.run(complete(), previous_run_id=trial["id"])
    assert "Writes already made" not in lab.sent()


def test_an_account_of_many_writes_stays_within_its_segment(lab):
    lab.findings()
    writes = [call("log_finding", rows=[ROW | {"ref": f"REF{n}"}]) for n in range(10)]
    first = lab.run(*writes, tools=tools("log_finding"))
    second = lab.run(complete(), previous_run_id=first["id"], context={"segments": {"memory": 290}})
    assert all(told in lab.sent() for told in ("1 row in findings x10", "REF9", "10. log_finding ok"))
    assert lab.owner.get(f"/runs/{second['id']}/calls")["items"][0]["segments"]["memory"] <= 290

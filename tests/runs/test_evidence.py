import re

import pytest

from tests.lab import tools
from tests.model_server import call, complete, input_tokens

BANK = "ref,amount\nA,10.00\nB,20.00\nC,300.00\nD,4.00\n"
LEDGER = "ref,amount\nA,10.00\nB,25.00\n"
PASSES = [{"match_on": ["ref"], "compare": [{"field": "amount"}]}]


def sources(lab, bank=BANK, ledger=LEDGER):
    return {"bank": f"doc:{lab.upload(bank, 'bank.csv')}", "ledger": f"doc:{lab.upload(ledger, 'ledger.csv')}"}


def matching(lab, held, *replies, **content):
    objective = " ".join(held.values()).replace("doc:", "")
    match = call("matcher", sources=held, passes=PASSES)
    return lab.run(match, *replies, objective=objective, tools=tools("matcher"), **content)


def steps(held, **judge):
    match = {"type": "match", "name": "rec", "sources": held, "passes": PASSES}
    return [match, {"type": "agent", "name": "judge", "objective": "Judge.", "over": "@rec.exceptions", **judge}]


def ids_in(request):
    return list(dict.fromkeys(re.findall(r"ex_[0-9a-f]{12}", request["messages"][1]["content"])))


def opinions(decision, confidence=0.8):
    def answer(request):
        given = [
            {"id": id, "decision": decision, "reason": "Timing.", "confidence": confidence} for id in ids_in(request)
        ]
        return complete(opinions=given)

    return answer


@pytest.mark.parametrize(
    ("claim", "told"),
    [
        ({"verdict": "clean"}, "cannot be clean"),
        ({"verdict": "exceptions", "discrepancies": ["E-7"]}, "no exception E-7"),
        ({"summary": "See ex_0123456789ab."}, "no exception ex_0123456789ab"),
        ({"answer": {"ex_42": "A fee."}}, "no exception ex_42"),
    ],
)
def test_a_claim_that_the_evidence_does_not_bear_out_is_rejected(lab, claim, told):
    run = matching(lab, sources(lab), complete(**claim), complete("Three are open.", verdict="exceptions"))
    assert told in lab.trace(run)[1]["observation"]
    assert (run["status"], run["verdict"], run["outputs"]["1"]["exception_count"]) == ("completed", "exceptions", 3)
    assert lab.owner.get(f"/runs/{run['id']}/matches/1")["chosen_by_model"]


def test_real_exceptions_may_be_cited(lab):
    def cite(request):
        found = re.findall(r"ex_[0-9a-f]{12}", request["messages"][-1]["content"])
        return complete(f"Open: {found[0]}", verdict="exceptions", discrepancies=found)

    lab.model.respond_with(cite)
    assert matching(lab, sources(lab))["iterations"] == 2


def test_a_second_match_does_not_replace_the_first_and_both_outlive_compaction(lab):
    held = sources(lab)
    again = call("matcher", sources={"a": held["bank"], "b": held["bank"]}, passes=PASSES)
    notes = [call("__log_progress__", message=str(n)) for n in range(4)]
    window = {"context_window_strategy": "sliding_window", "sliding_window_steps": 2, "max_iterations": 7}
    run = matching(lab, held, again, *notes, complete(verdict="clean"), **window)
    assert (run["status"], run["verdict"]) == ("max_iterations", "exceptions")
    assert all(text in lab.sent() for text in ("Match 1: verdict exceptions", "Match 2: verdict clean", "compacted"))


def test_a_reference_that_only_resembles_an_exception_is_no_citation(lab):
    assert matching(lab, sources(lab), complete("Order EX_1001 is late."))["iterations"] == 2
    assert lab.run(complete("The column ex_2024 is empty."))["iterations"] == 1


def test_the_same_match_again_and_again_is_stuck(lab):
    held = sources(lab)
    assert matching(lab, held, *[call("matcher", sources=held, passes=PASSES)] * 2)["status"] == "stuck"


def test_zero_rows_is_never_clean(lab):
    lab.findings()
    lab.owner.post("/actions", {"name": "look", "kind": "table_query", "table": "findings"})
    match = call("matcher", sources={"a": "table:findings", "b": "table:findings"}, passes=PASSES)
    run = lab.run(match, complete(verdict="clean"), complete(), tools=tools("matcher", "look"))
    assert "no rows" in lab.trace(run)[1]["observation"]
    assert run["verdict"] == "no_rows"


def test_exceptions_are_judged_in_batches_by_cause_largest_money_first(lab):
    lab.model.respond_with(opinions("accept"))
    run = lab.run(steps=steps(sources(lab)))
    exceptions = lab.owner.get(f"/runs/{run['id']}/matches/rec/exceptions")["items"]
    assert [each["reason"] for each in exceptions] == ["missing", "mismatch", "missing"]
    ids = [each["id"] for each in exceptions]
    assert [ids_in(request) for request in lab.model.requests] == [[ids[0], ids[2]], [ids[1]]]
    assert {each["opinion"]["decision"] for each in exceptions} == {"accept"}
    assert (run["status"], run["outputs"]["judge"]["judged"], run["usage"]["llm_calls"]) == ("completed", 3, 2)


@pytest.mark.parametrize(
    ("decision", "judge", "connected", "calls"),
    [("unsure", {}, True, 2), ("accept", {"llm_budget": {"max_llm_calls": 1}}, True, 1), ("accept", {}, False, 0)],
)
def test_what_the_model_did_not_settle_goes_to_people(lab, decision, judge, connected, calls):
    lab.model.respond_with(opinions(decision))
    if not connected:
        lab.org.connections.all().delete()
    run = lab.run(steps=steps(sources(lab), **judge))
    assert (run["status"], len(lab.model.requests)) == ("paused", calls)
    assert [review["kind"] for review in lab.reviews(run)] == ["exceptions"]


def test_an_opinion_held_with_little_confidence_goes_to_people(lab):
    lab.model.respond_with(opinions("accept", confidence=0.3))
    run = lab.run(steps=steps(sources(lab)))
    exceptions = lab.owner.get(f"/runs/{run['id']}/matches/rec/exceptions")["items"]
    assert (run["status"], {each["unjudged"] for each in exceptions}) == ("paused", {True})


def test_tokens_do_not_grow_with_matched_rows(lab):
    lab.model.respond_with(opinions("accept"))
    for count in (10, 3000):
        matched = "".join(f"M{n},{n}.50\n" for n in range(count))
        lab.run(steps=steps(sources(lab, BANK + matched, LEDGER + matched)))
    sizes = [input_tokens(request) for request in lab.model.requests]
    assert sum(sizes[2:]) <= sum(sizes[:2]) + 20


def test_more_evidence_than_a_prompt_holds_shrinks_to_its_headlines(lab):
    held = sources(lab, BANK + "".join(f"X{n},{n}.50\n" for n in range(60)))
    more = [call("matcher", sources=held, passes=PASSES * (2 + n % 3)) for n in range(5)]
    run = matching(lab, held, *more, complete(), context_window_strategy="token_aware", max_context_tokens=3000)
    assert run["status"] == "completed"
    assert all(f"Match {n}: verdict exceptions" in lab.sent() for n in range(1, 7))

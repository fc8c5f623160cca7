import threading

import pytest
from django.db import connection

from runs.exceptions.deciding import match_rows
from runs.models import Decision, Match
from studio.core.errors import Conflict
from tests.conftest import join
from tests.desk import Desk, reconcile
from tests.model_server import complete

BANK = "ref,amount / A,10.00 / B,20.00 / C,300.00 / D,4.00"
LEDGER = "ref,amount / A,10.00 / B,25.00 / E,300.50"
TIE = ("ref,amount,memo / T,70.00,x", "ref,amount,memo / T,70.00,first / T,70.00,second")


def states(desk):
    return {each["money"]: each["state"] for each in desk.exceptions()}


def test_a_bulk_decision_gives_its_count_and_total_and_records_who(lab):
    desk = reconcile(lab, BANK, LEDGER)
    chosen = desk.worth("300.00"), desk.worth("4.00")
    assert "note" in str(desk.decide("accept", *chosen, status=422))
    made = desk.decide("accept", *chosen, note="Known fees")
    assert (made["count"], made["totals"]) == (2, [{"currency": "", "money": "304.00"}])
    [decision] = desk.worth("4.00")["decisions"]
    assert (decision["by"], decision["note"]) == ("reviewer@acme.example", "Known fees")
    assert "reviewer@acme.example" in str(desk.decide("reject", desk.worth("5.00"), chosen[0], status=409))
    assert [each["money"] for each in desk.exceptions(state="open")] == ["300.50", "5.00"]


def test_a_match_with_a_difference_needs_a_reason_and_can_be_undone(lab):
    desk = reconcile(lab, BANK, LEDGER)
    pair = desk.worth("300.00"), desk.worth("300.50")
    assert "differ by 0.50" in str(desk.decide("match", *pair, status=422))
    made = desk.decide("match", *pair, note="Bank charge")
    assert states(desk) == {"300.50": "matched", "300.00": "matched", "5.00": "open", "4.00": "open"}
    assert desk.get("proof")["holds"]
    assert desk.undo(made)["undone_by"] == "reviewer@acme.example"
    desk.undo(made, 409)
    assert set(states(desk).values()) == {"open"}
    assert desk.get("decisions")["count"] == 1


def test_choosing_in_a_tie_leaves_the_rival_open(lab):
    desk = reconcile(lab, *TIE)
    [tie] = desk.exceptions()
    desk.decide("match", tie, candidate=2)
    desk.decide("match", rows=[*tie["row_ids"]["bank"], *tie["candidates"][0]["row_ids"]["ledger"]], status=409)
    [left] = desk.get("open-items")["items"]
    assert left["row"] == tie["candidates"][0]["rows"]["ledger"][0]
    desk.decide("reject", tie)
    assert [each["decision"] for each in desk.exceptions()[0]["decisions"]] == ["match", "reject"]


def test_two_reviewers_cannot_use_one_row_at_once(lab, org, transactional_db):
    reconcile(lab, *TIE)
    start, lost = threading.Barrier(2), []

    def choose(member, row):
        match = Match.of(org).get()
        start.wait()
        try:
            match_rows(member, match, rows=["bank:0", row])
        except Conflict as error:
            lost.append(str(error))
        finally:
            connection.close()

    racers = [(join(org, "reviewer", f"r{n}@acme.example"), f"ledger:{n}") for n in (0, 1)]
    threads = [threading.Thread(target=choose, args=each) for each in racers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert lost == [f"This was already matched by {Decision.objects.get().by.email}."]


def test_currencies_never_mix(lab):
    desk = reconcile(lab, "ref,amount,currency / A,100.00,USD", "ref,amount,currency / B,100.00,EUR")
    assert "EUR and USD" in str(desk.decide("match", *desk.exceptions(), note="Near enough", status=422))
    assert [each["currency"] for each in desk.get("proof")["balances"]] == ["EUR", "USD"]
    assert [each["currency"] for each in desk.decide("reject", *desk.exceptions())["totals"]] == ["EUR", "USD"]


def test_a_group_that_the_rules_matched_can_be_reopened(lab):
    desk = reconcile(lab, BANK, LEDGER)
    [group] = desk.get("groups")["items"]
    reopening = desk.decide("reopen", group=group["id"], note="Another customer")
    desk.decide("reopen", group=group["id"], status=409)
    again = desk.worth("10.00")
    assert (again["id"], again["state"], again["rows"]) == (group["id"], "open", group["rows"])
    proof = desk.get("proof")
    assert (proof["holds"], proof["money"][0]["by_rules"], proof["money"][0]["open"]) == (True, "0.00", "334.00")
    rejection = desk.decide("reject", again)
    desk.undo(reopening, 409)
    desk.undo(rejection)
    desk.undo(reopening)
    assert "10.00" not in states(desk)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"decision": "reject"}, "exceptions"),
        ({"decision": "reject", "exceptions": ["ex_000000000000"]}, "exceptions"),
        ({"decision": "reject", "rows": ["bank:1"]}, "rows"),
        ({"decision": "match", "rows": ["bank:0", "ledger:2"]}, "rows"),
        ({"decision": "match", "rows": ["bank:1", "bank:1"]}, "rows"),
        ({"decision": "reopen", "group": "group_7"}, "group"),
    ],
)
def test_a_decision_that_names_nothing_is_refused(lab, body, field):
    desk = reconcile(lab, BANK, LEDGER)
    assert field in str(lab.reviewer.post(f"{desk.path}/decisions", body, 422))


def test_only_reviewers_of_the_organization_decide(lab, api, auditor, outsider):
    desk = reconcile(lab, BANK, LEDGER)
    for who, status in [(lab.owner, 403), (api(auditor), 403), (api(outsider), 404)]:
        desk.decide("reject", desk.worth("4.00"), by=who, status=status)
    api(outsider).get(f"{desk.path}/report.xlsx", 404)


def test_an_opinion_decides_nothing_and_an_unsure_one_is_unjudged(lab):
    first = reconcile(lab, BANK, "ref,amount / A,10.00 / B,20.00")
    sure, unsure = (each["id"] for each in first.exceptions())
    opinions = [
        {"id": id, "decision": decision, "reason": "A fee.", "confidence": 0.9}
        for id, decision in [(sure, "accept"), (unsure, "unsure")]
    ]
    match = Match.objects.get().run.plan["content"]["steps"][0]
    judge = {"type": "agent", "name": "judge", "objective": "Judge.", "over": "@rec.exceptions"}
    desk = Desk(lab, lab.run(complete(opinions=opinions), steps=[match, judge]), "rec")
    assert [(each["state"], each["unjudged"]) for each in desk.exceptions()] == [("open", False), ("open", True)]
    assert [each["id"] for each in desk.exceptions(opinion="unjudged")] == [unsure]


def test_later_steps_use_the_decisions_and_open_items(lab):
    lab.findings()
    log = {"type": "action", "action": "log_finding"}
    decided = {"rows": [{"ref": "@item.rows.bank.0.ref", "amount": "@item.money"}]}
    left = {"rows": [{"ref": "@item.row.ref", "amount": "@item.amount"}]}
    then = [
        log | {"name": "decided", "for_each": "@resolve.decisions", "arguments": decided},
        log | {"name": "left", "for_each": "@resolve.open", "arguments": left},
    ]
    desk = reconcile(lab, BANK, "ref,amount / A,10.00 / B,20.00", then=then)
    desk.decide("reject", desk.worth("300.00"))
    run = desk.sign_off()
    assert (run["status"], run["outputs"]["resolve"]["counts"]["rejected"]) == ("completed", 1)
    assert lab.rows() == [{"ref": "C", "amount": "300.00"}, {"ref": "D", "amount": "4.00"}]

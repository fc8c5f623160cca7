import hashlib

from tests.desk import Desk, reconcile
from tests.tables.matching import test_scenarios as worked

BANK = "ref,amount,memo / A,10.00,=1+1 / B,20.00,=2+2 / V,9.00,void"
LEDGER = "ref,amount / A,10.00"
VOID = {"exclude": [{"field": "memo", "value": "void", "reason": "Void"}]}


def test_sign_off_leaves_what_is_undecided_open_and_freezes_the_result(lab):
    desk = reconcile(lab, BANK, LEDGER, rules=VOID)
    assert dict(desk.sheets()["Sign-off"])["Status"] == "Draft: not signed off"
    assert desk.sign_off()["outputs"]["resolve"]["open_items"] == 1
    assert "signed off" in str(desk.decide("reject", desk.worth("20.00"), status=409))
    sheets = desk.sheets()
    cover = dict(sheets["Sign-off"])
    assert (cover["Signed by"], cover["Self-approval"], cover["Totals tie"]) == ("reviewer@acme.example", "No", "Yes")
    assert sheets["Open items"][1][3] == 20
    assert sheets["Matched bank"][1][-1] == "=1+1"
    assert sheets["Excluded bank"][1][0] == "Void"
    assert sheets["Inputs"][1][3] == hashlib.sha256(BANK.replace(" / ", "\n").encode()).hexdigest()


def test_the_launcher_signs_off_only_when_nobody_else_can(lab, api, admin, reviewer):
    lab.owner = api(admin)
    desk = reconcile(lab, BANK, LEDGER)
    answer = f"/reviews/{lab.reviews(desk.run)[0]['id']}/answer"
    lab.owner.post(answer, {"decision": "approve"}, 403)
    reviewer.delete()
    lab.reviewer = desk.api = lab.owner
    desk.sign_off()
    assert dict(desk.sheets()["Sign-off"])["Self-approval"].startswith("Yes")


def test_a_clean_match_asks_nobody_unless_its_balances_disagree(lab):
    clean = reconcile(lab, LEDGER, LEDGER, resolve={"opening_balances": {"bank": 5, "ledger": "5.00"}})
    assert clean.run["status"] == "completed"
    clean.decide("reopen", group=clean.get("groups")["items"][0]["id"], status=409)
    apart = reconcile(lab, LEDGER, LEDGER, resolve={"opening_balances": {"bank": 5, "ledger": 7}})
    assert "balances do not agree" in lab.reviews(apart.run)[0]["question"]
    assert apart.get("proof")["balances"][0]["difference"] == "-2.00"


def test_the_three_way_match_holds_635_and_accrues_40(lab):
    files = {"orders": worked.ORDERS, "receipts": worked.RECEIPTS, "invoices": worked.INVOICES}
    sources = {name: f"doc:{lab.upload(text.replace(' / ', chr(10)), f'{name}.csv')}" for name, text in files.items()}
    match = {"type": "match", "name": "m", "sources": sources, "derived": [worked.AMOUNT], "passes": [worked.THREE_WAY]}
    people = {"type": "resolve_exceptions", "name": "resolve", "over": "@m.exceptions"}
    desk = Desk(lab, lab.run(steps=[match, people]), "m")
    assert "must not be above" in str(desk.decide("match", desk.worth("400.00"), status=422))
    holds = desk.decide("reject", *(each for each in desk.exceptions() if each["rows"]["invoices"]), note="On hold")
    accrual = desk.decide("accept", *desk.exceptions(state="open"), note="Accrue")
    assert [(each["count"], each["totals"][0]["money"]) for each in (holds, accrual)] == [(4, "635.00"), (1, "40.00")]
    assert desk.sign_off()["status"] == "completed"
    assert [line[-1] for line in desk.sheets()["Totals"][1:]] == [0] * 5

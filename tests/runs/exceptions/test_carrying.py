import io
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tables import writes
from tests.desk import Desk, reconcile

MARCH_LEDGER = [
    (3, 1200.00, "INV-0042"),
    (5, -500.00, "000101"),
    (8, 300.00, "D7"),
    (8, 450.50, "D7"),
    (10, -99.00, None),
    (12, -99.00, None),
    (29, -820.00, "000102"),
    (31, 640.00, None),
]
TITLE = "Kontoauszug für März;;\nKonto 4711;;\n\nDatum;Betrag;Text\n"
MARCH_BANK = (
    "04.03.2026;1.200,00;PAYMENT INV 42\n07.03.2026;-500,00;CHQ 101\n09.03.2026;750,50;D7\n"
    "13.03.2026;-99,00;\n31.03.2026;-15,00;Gebühr\n"
)
APRIL_BANK = "01.04.2026;640,00;\n04.04.2026;-820,00;CHQ 102\n"
IN_NARRATIVE = {"field": "ref", "ignore": ["punctuation", "leading_zeros"], "inside": ["bank"]}
CASE = {
    "inputs": [
        *({"name": name, "type": "document"} for name in ("bank", "ledger")),
        *({"name": name, "type": "number"} for name in ("bank_opening", "book_opening")),
        {"name": "period", "type": "date"},
    ],
    "steps": [
        {
            "type": "match",
            "name": "rec",
            "sources": {"bank": "@input.bank", "ledger": "@input.ledger"},
            "fields": {"date": {"bank": "Datum"}, "amount": {"bank": "Betrag"}, "ref": {"bank": "Text"}},
            "passes": [
                {"match_on": ["ref"], "group": True, "clean": [IN_NARRATIVE], "compare": [{"field": "amount"}]},
                {"compare": [{"field": "amount"}, {"field": "date", "window_days": 5}]},
            ],
        },
        {
            "type": "resolve_exceptions",
            "name": "resolve",
            "over": "@rec.exceptions",
            "opening_balances": {"bank": "@input.bank_opening", "ledger": "@input.book_opening"},
            "carry_forward": {"table": "open_items", "period": "@input.period"},
        },
    ],
}


def period(lab, month, statement, entries, bank_opening, book_opening, **body):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in [("date", "amount", "ref"), *((date(2026, month, day), *rest) for day, *rest in entries)]:
        book.active.append(line)
    book.save(saved)
    files = {"bank.csv": (TITLE + statement).encode("cp1252"), "ledger.xlsx": saved.getvalue()}
    inputs = {"period": f"2026-{month:02}-{31 if month == 3 else 30}"}
    for name, content in files.items():
        inputs[name.partition(".")[0]] = lab.owner.form("/documents", {"file": SimpleUploadedFile(name, content)})["id"]
    inputs |= {"bank_opening": bank_opening, "book_opening": book_opening}
    return Desk(lab, lab.run(case="bank", inputs=inputs, **body), "rec")


def march(lab, **body):
    return period(lab, 3, MARCH_BANK, MARCH_LEDGER, "10000.00", "10000.00", **body)


def april(lab):
    return period(lab, 4, APRIL_BANK, [(2, -15.00, None)], "11336.50", "11072.50")


def still_open(lab):
    return [(row["date"], row["amount"], row["note"]) for row in lab.rows("open_items") if not row["cleared_in"]]


@pytest.fixture
def signed_march(lab):
    lab.publish("bank", CASE)
    desk = march(lab)
    assert desk.run["outputs"]["rec"]["matched_groups"] == 3
    [tie] = [each for each in desk.exceptions(reason="tie") if each["rows"]["bank"]]
    assert [each["rows"]["ledger"][0]["date"] for each in tie["candidates"]] == ["2026-03-12", "2026-03-10"]
    desk.decide("match", tie, candidate=1)
    desk.decide("carry_forward", *desk.exceptions(reason="tie", state="open"), note="Booked twice?")
    assert desk.sign_off()["status"] == "completed"
    return desk


def test_march_proves_to_one_figure_and_april_clears_three_items(lab, signed_march):
    assert ("Adjusted balance", 11057.5, 11057.5) in [line[:3] for line in signed_march.sheets()["Balances"]]
    assert len(still_open(lab)) == 4
    report = signed_march.report()
    for _ in range(2):
        desk = april(lab)
        assert desk.run["outputs"]["rec"]["matched_groups"] == 3
        [item] = desk.get("open-items")["items"]
        assert (item["date"], item["age_days"], item["earlier_notes"]) == (
            "2026-03-10",
            51,
            "2026-03-31: Booked twice?",
        )
        assert desk.get("proof")["balances"][0]["adjusted"] == {"bank": "11057.50", "ledger": "11057.50"}
        desk.decide("carry_forward", *desk.exceptions(), note="Asked again")
        desk.sign_off()
        assert still_open(lab) == [("2026-03-10", "-99.00", "2026-03-31: Booked twice?\n2026-04-30: Asked again")]

    before, again = lab.rows("open_items"), march(lab)
    assert again.run["outputs"]["rec"] == signed_march.run["outputs"]["rec"]
    assert again.sign_off()["status"] == "completed"
    assert lab.rows("open_items") == before
    assert signed_march.report() == report


def test_running_the_latest_period_again_replaces_its_items(lab, signed_march):
    desk = march(lab)
    desk.decide("accept", desk.worth("15.00"), note="Written off")
    desk.sign_off()
    assert sorted(amount for _, amount, _ in still_open(lab)) == ["-820.00", "-99.00", "-99.00", "-99.00", "640.00"]


def test_what_march_wrote_off_explains_april_s_opening_balances(lab):
    lab.publish("bank", CASE)
    desk = march(lab)
    desk.decide("accept", desk.worth("15.00"), note="Written off")
    desk.sign_off()
    [balances] = april(lab).get("proof")["balances"]
    assert balances["difference"] == "0.00"
    assert balances["lines"][-2]["figures"] == [None, "-15.00"]


def test_the_table_of_a_published_case_cannot_be_deleted(lab):
    lab.publish("bank", CASE)
    march(lab)
    lab.owner.delete("/tables/open_items", 409)


def test_a_period_waits_for_the_one_before(lab):
    lab.publish("bank", CASE)
    first = march(lab)
    assert f"Sign off or cancel {first.run['id']}" in april(lab).run["stop_reason"]


def test_a_trial_records_its_items_and_writes_none(lab):
    lab.publish("bank", CASE)
    desk = march(lab, trial=True)
    desk.sign_off()
    assert "Not made, in a trial: Carry 6 open items" in str(lab.trace(desk.run))
    assert lab.owner.get("/tables")["count"] == 0


def carrying(lab, bank, ledger, period, account=""):
    carry = {"table": "open_items", "period": period, "account": account}
    return reconcile(lab, bank, ledger, resolve={"carry_forward": carry})


def test_identical_rows_both_come_forward_and_a_clean_period_clears_them(lab):
    carrying(lab, "ref,amount / A,1.00 / X,3.50 / X,3.50", "ref,amount / A,1.00", "2026-01").sign_off()
    other = carrying(lab, "ref,amount / B,1.00", "ref,amount / B,1.00", "2026-02", "Savings")
    assert other.run["outputs"]["rec"]["sources"]["bank"]["rows"] == 1
    february = carrying(lab, "ref,amount / B,1.00", "ref,amount / B,1.00 / X,3.50 / X,3.50", "2026-02")
    assert (february.run["status"], february.get("proof")["holds"]) == ("completed", True)
    assert [row["cleared_in"] for row in lab.rows("open_items")] == ["2026-02-28"] * 2


def test_the_same_files_under_another_date_are_not_a_new_period(lab):
    files = "ref,amount / X,3.50", "ref,amount / A,1.00"
    carrying(lab, *files, "2026-01-30").sign_off()
    assert "signed off as the period to 2026-01-30" in carrying(lab, *files, "2026-01-31").run["stop_reason"]


def test_items_are_written_with_the_step_or_not_at_all(lab, monkeypatch):
    desk = carrying(lab, "ref,amount / X,3.50", "ref,amount / A,1.00", "2026-01")
    commit = writes.Write.commit

    def die_after_writing(*args, **kwargs):
        commit(*args, **kwargs)
        raise SystemExit

    monkeypatch.setattr(writes.Write, "commit", die_after_writing)
    with pytest.raises(SystemExit):
        desk.sign_off()
    monkeypatch.undo()
    assert lab.rows("open_items") == []
    lab.lapse_leases()
    assert lab.settle(desk.run["id"])["status"] == "completed"
    assert len(lab.rows("open_items")) == 2


def test_another_table_is_never_taken_for_open_items(lab):
    lab.owner.post("/tables", {"name": "open_items", "columns": [{"name": "ref", "type": "text"}]})
    desk = carrying(lab, "ref,amount / X,3.50", "ref,amount / A,1.00", "2026-01")
    assert "not a table of open items" in desk.run["stop_reason"]

from decimal import Decimal

import polars as pl
import pytest

from tests.tables.matching.harness import reasons, table

ORDERS = (
    "po,quantity,price / 1001,100,10.00 / 1002,50,20.00 / 1003,10,100.00 / 1004,1000,10.00 / 1005,10,5.00"
    " / 1006,10,30.00 / 1007,5,8.00"
)
RECEIPTS = "po,quantity / 1001,60 / 1001,40 / 1002,30 / 1003,10 / 1004,1000 / 1005,10 / 1005,-2 / 1006,10 / 1007,5"
INVOICES = (
    "po,quantity,price / 1001,100,10.00 / 1002,50,20.00 / 1003,10,102.00 / 1004,1000,10.10 / 1005,10,5.00"
    " / 1005,-2,5.00 / 1006,6,30.00 / 1006,6,30.00 / 9999,1,75.00"
)
AMOUNT = {"name": "amount", "operation": "multiply", "of": ["quantity", "price"], "sources": ["orders", "invoices"]}
THREE_WAY = {
    "match_on": ["po"],
    "group": True,
    "compare": [
        {"field": "quantity", "limit": "at_most", "sources": ["receipts", "invoices"]},
        {
            "field": "amount",
            "per": "quantity",
            "tolerance": 50,
            "tolerance_percent": 2,
            "sources": ["orders", "invoices"],
        },
    ],
}

LEDGER = (
    "date,amount,ref / 2026-03-03,1200.00,INV-0042 / 2026-03-05,-500.00,000101 / 2026-03-08,300.00,D7"
    " / 2026-03-08,450.50,D7 / 2026-03-10,-99.00, / 2026-03-12,-99.00, / 2026-03-29,-820.00,000102 / 2026-03-31,640.00,"
)
BANK = (
    "date,amount,ref / 2026-03-04,1200.00,PAYMENT INV 42 / 2026-03-07,-500.00,CHQ 101 / 2026-03-09,750.50,D7"
    " / 2026-03-13,-99.00, / 2026-03-31,-15.00,Fee"
)
AMOUNT_AND_DATE = [{"field": "amount"}, {"field": "date", "window_days": 5}]
IN_NARRATIVE = {"field": "ref", "ignore": ["punctuation", "leading_zeros"], "inside": ["bank"]}
BY_REFERENCE = {"match_on": ["ref"], "group": True, "compare": AMOUNT_AND_DATE}
BANK_PASSES = {
    "narrative": [{**BY_REFERENCE, "clean": [IN_NARRATIVE]}, {"compare": AMOUNT_AND_DATE}],
    "keyless": [BY_REFERENCE, {"compare": AMOUNT_AND_DATE}],
    "amount as key": [BY_REFERENCE, {"match_on": ["amount"], "compare": AMOUNT_AND_DATE[1:]}],
}


@pytest.mark.parametrize("order", [("orders", "receipts", "invoices"), ("invoices", "receipts", "orders")])
def test_three_way_match_holds_four_and_accrues_one(match, order):
    files = {"orders": ORDERS, "receipts": RECEIPTS, "invoices": INVOICES}
    result = match(
        {name: table(files[name]).sample(fraction=1, shuffle=True, seed=1) for name in order},
        THREE_WAY,
        derived=[AMOUNT],
    )
    found = {next(rows[0]["po"] for rows in each["rows"].values() if rows): each for each in result.exceptions()}
    assert [(po, each["reason"], each["money"]) for po, each in found.items()] == [
        (1002, "mismatch", "400.00"),
        (1004, "mismatch", "100.00"),
        (9999, "missing", "75.00"),
        (1006, "mismatch", "60.00"),
        (1007, "missing", "40.00"),
    ]
    assert found[1002]["rule"] == "'quantity' in invoices must not be above receipts."
    assert [each["difference"] for each in found[1002]["differences"]] == ["20"]
    assert found[1007]["rule"] == "No open row in invoices has this 'po'."
    assert result.summary["money"] == [{"currency": "", "at_stake": "675.00", "tolerated": "20.00"}]
    assert {each["rows"]["orders"][0]["po"]: each["tolerated"] for each in result.groups()} == {
        1001: "0.00",
        1003: "20.00",
        1005: "0.00",
    }


@pytest.mark.parametrize("passes", BANK_PASSES.values(), ids=BANK_PASSES)
def test_march_matches_three_groups_and_leaves_the_tie_to_a_person(match, passes):
    result = match({"bank": BANK, "ledger": LEDGER}, *passes)
    assert [each["rows"]["bank"][0]["amount"] for each in result.groups()] == ["1200.00", "-500.00", "750.50"]
    [tie] = [each for each in result.exceptions(reason="tie") if each["rows"]["bank"]]
    assert [each["rows"]["ledger"][0]["date"] for each in tie["candidates"]] == ["2026-03-12", "2026-03-10"]
    assert tie["money"] == "99.00"
    assert list(result.index(reason="missing")["money"]) == [820, 640, 15]
    bank, ledger = ({k: Decimal(line[k]) for k in ("total", "open")} for line in result.summary["totals"])
    assert 10_000 + bank["total"] + ledger["open"] + 99 == Decimal("11057.50")
    assert 10_000 + ledger["total"] + bank["open"] + 99 == Decimal("11057.50")


def test_april_clears_three_of_the_items_brought_forward(match):
    march = match({"bank": BANK, "ledger": LEDGER}, *BANK_PASSES["narrative"])
    unchosen = ~pl.col("date").dt.day().is_in([12, 13])
    forward = {
        name: march.rows(name, "open").filter(unchosen).select("date", "amount", "ref") for name in march.sources
    }
    april = match(
        {
            "bank": ["date,amount,ref / 2026-04-01,640.00, / 2026-04-04,-820.00,CHQ 102", forward["bank"]],
            "ledger": ["date,amount,ref / 2026-04-02,-15.00,", forward["ledger"].with_columns(note=pl.lit("Chased"))],
        },
        {**BY_REFERENCE, "compare": AMOUNT_AND_DATE[:1], "clean": [IN_NARRATIVE]},
        {"compare": AMOUNT_AND_DATE},
    )
    assert april.summary["matched_groups"] == 3
    assert reasons(april) == ["missing"]
    [left] = april.exceptions()
    assert left["rows"]["ledger"] == [{"date": "2026-03-10", "amount": "-99.00", "ref": None, "note": "Chased"}]
    assert left["lines"]["ledger"] == [{"origin": "ledger-1", "line": 2}]

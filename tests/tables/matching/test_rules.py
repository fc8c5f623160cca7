from datetime import date, datetime, timedelta

import polars as pl
import pytest

from tables.matching import search
from tests.tables.matching.harness import reasons

AMOUNT = {"field": "amount"}
BY_REF = {"match_on": ["ref"], "compare": [AMOUNT]}
SUMMED = {**BY_REF, "group": True}
KEYLESS = {"compare": [AMOUNT, {"field": "date", "window_days": 3}]}


def on_ref(**comparison):
    return {"match_on": ["ref"], "compare": [{**AMOUNT, **comparison}]}


def tidied(**clean):
    return {**BY_REF, "clean": [{"field": "ref", **clean}]}


@pytest.mark.parametrize(
    ("bank", "ledger", "passes", "groups", "left"),
    [
        ("R1,0.30", "R1,0.10 / R1,0.20", [SUMMED], 1, []),
        ("R1,0.30", "R1,0.30 / R1,", [SUMMED], 0, ["mismatch"]),
        ("R1,0.30", "R1,0.10 / R1,0.20", [BY_REF], 0, ["duplicate"]),
        ("R1,0.30", "R1,0.10 / R1,0.20", [BY_REF, SUMMED], 1, []),
        ("R1,10 / R1,10", "R1,10", [BY_REF], 1, ["duplicate"]),
        ("R1,10 / R1,20", "R1,10", [BY_REF], 1, ["duplicate"]),
        (",10 / R1,", ",10 / R1,", [BY_REF], 0, ["mismatch", "missing", "missing"]),
        ("R1,10.75", "R1,10.97", [on_ref(tolerance_percent=2)], 0, ["mismatch"]),
        ("R1,-10.00", "R1,-10.20", [on_ref(tolerance_percent=2)], 1, []),
        (",90", ",100", [{"compare": [{**AMOUNT, "tolerance_percent": 10, "sources": ["ledger", "bank"]}]}], 1, []),
        ("R1,1.10", "R1,1.15", [on_ref(tolerance="0.05")], 1, []),
        ("R1,1.10", "R1,1.151", [on_ref(tolerance="0.05")], 0, ["mismatch"]),
        ("R1,1.10", "R1,1.15", [on_ref(tolerance="0.05", tolerance_percent=1)], 0, ["mismatch"]),
        ("R1,10 / R2,10", "R1,2 / R2,11", [on_ref(limit="at_most")], 1, ["mismatch"]),
        ("R1,10", "R1,9 / R1,11", [on_ref(tolerance=1)], 0, ["tie"]),
        ("R1,10", "R1,10", [{**BY_REF, "suggest_only": True}], 0, ["suggested"]),
        ("5551,70.00", "8882,70.00", [BY_REF, {"compare": [AMOUNT]}], 0, ["suggested"] * 2),
        ("5551,70.00", "8882,70.00", [{"match_on": ["amount"]}, BY_REF], 0, ["suggested"]),
        ("ABC,70.00", "XYZ,70.00", [BY_REF, {"compare": [AMOUNT]}], 0, ["suggested"] * 2),
        ("5551,70.00", "8882,70.00", [BY_REF, {"compare": [AMOUNT], "allow_conflicts": True}], 1, []),
        ("R1,70", "R1,60 / R2,70", [BY_REF, {"compare": [AMOUNT]}], 0, ["mismatch", "suggested"]),
        ("5551,70.00", ",70.00", [BY_REF, {"compare": [AMOUNT]}], 1, []),
        ("CHQ 7,5", "007,5 / 008,5", [BY_REF, {"compare": [AMOUNT]}], 1, ["missing"]),
        ("731,1", "731,1 / A1,2", [BY_REF], 1, ["missing"]),
        ("731,1", "00731,1", [BY_REF], 0, ["missing"] * 2),
        ("731,1", "00731,1", [tidied(ignore=["leading_zeros"])], 1, []),
        ("inv-0042,1", "INV 42,1", [tidied(ignore=["case", "punctuation", "leading_zeros"])], 1, []),
        ("PO-7,1", "7,1", [tidied(prefixes=["po"])], 1, []),
        ("--,1", "..,1", [tidied(ignore=["punctuation"])], 0, ["missing"] * 2),
        ("Paid ref:42 thanks,1", "42,1", [tidied(inside=["bank"])], 1, []),
        ("Paid 1420 and 42.50,1", "42,1", [tidied(inside=["bank"])], 0, ["missing"] * 2),
        ("Paid 42 and 43,1", "42,1 / 43,1", [tidied(inside=["bank"])], 0, ["missing"] * 3),
    ],
)
def test_references_and_amounts(match, bank, ledger, passes, groups, left):
    result = match({"bank": f"ref,amount / {bank}", "ledger": f"ref,amount / {ledger}"}, *passes)
    assert (result.summary["matched_groups"], reasons(result)) == (groups, left)


def test_a_repeated_row_is_kept_and_one_stays_open(match):
    header, cafe = "date,text,amount", " / 2026-03-02,Cafe,-3.50"
    result = match({"bank": header + cafe * 2, "ledger": header + cafe}, KEYLESS)
    assert result.summary["sources"]["bank"] == {"rows": 2, "matched": 1, "open": 1, "excluded": 0}
    assert reasons(result) == ["duplicate"]


def test_rows_that_differ_outside_the_rules_are_still_a_tie(match):
    ledger = "date,memo,amount / 2026-03-02,Cafe,-3.50 / 2026-03-02,Bus,-3.50"
    result = match({"bank": "date,amount / 2026-03-02,-3.50", "ledger": ledger}, KEYLESS)
    assert reasons(result) == ["tie"] * 3


@pytest.mark.parametrize("rule", [{"match_on": ["ref"]}, on_ref(tolerance=5), SUMMED, {"compare": [AMOUNT]}])
def test_a_file_with_duplicate_keys_matches_itself(match, rule):
    rows = "ref,amount,memo / A,1,x / A,1,x / A,1,y / A,2,z / B,2,w"
    result = match({"one": rows, "two": rows, "three": rows}, rule)
    assert result.summary["exception_count"] == 0
    assert result.summary["sources"]["two"]["matched"] == 5
    assert all(each["rows"]["one"] == each["rows"]["three"] for each in result.groups())


def test_a_credit_nets_against_what_was_billed(match):
    files = {"received": "po,units / 1,30", "invoiced": "po,units / 1,10 / 1,10 / 1,-10"}
    [found] = match(files, {"match_on": ["po"], "group": True, "compare": [{"field": "units"}]}).exceptions()
    assert [(d["value"], d["expected"], d["difference"]) for d in found["differences"]] == [("10", "30", "-20")]


@pytest.mark.parametrize("rule", [BY_REF, SUMMED, {"compare": [AMOUNT]}])
def test_currencies_never_mix(match, rule):
    result = match(
        {"bank": "ref,Ccy,amount / R,usd,100", "ledger": "ref,currency,amount / R,USD,100 / R,EUR,100"}, rule
    )
    [left] = result.exceptions()
    assert (left["reason"], left["currency"], left["row_counts"]) == ("missing", "EUR", {"bank": 0, "ledger": 1})
    assert [(line["currency"], line["at_stake"]) for line in result.summary["money"]] == [
        ("EUR", "100.00"),
        ("USD", "0.00"),
    ]


def test_currencies_never_mix_when_one_source_has_none(match):
    files = {
        "receipts": "ref,amount / A,1 / B,1 / C,2",
        "orders": "ref,amount,currency / A,1,USD / B,1,USD / C,1,USD / C,1,EUR",
        "invoices": "ref,amount,currency / A,1,USD / B,1,EUR / C,1,USD / C,1,EUR",
    }
    result = match(files, SUMMED)
    assert (result.summary["matched_groups"], reasons(result)) == (1, ["mismatch"] * 2)


def test_a_key_that_one_of_three_sources_lacks_is_one_exception(match):
    [found] = match({"a": "ref,amount / R,5", "b": "ref,amount / R,6", "c": "ref,amount"}, BY_REF).exceptions()
    assert (found["reason"], found["money"], found["row_counts"]) == ("missing", "5.00", {"a": 1, "b": 1, "c": 0})


def test_a_window_counts_calendar_days(match):
    bank = pl.DataFrame({"amount": [1, 2], "date": [datetime(2026, 3, 4, 23, 59), datetime(2026, 3, 5)]})  # noqa: DTZ001
    result = match({"bank": bank, "ledger": "amount,date / 1,2026-03-01 / 2,2026-03-01"}, KEYLESS)
    assert [each["rows"]["bank"][0]["amount"] for each in result.groups()] == [1]
    assert [len(each["candidates"]) for each in result.exceptions()] == [1, 1]


def test_similar_names_match_beside_a_key_and_only_suggest_alone(match):
    files = {
        "a": "ref,name / 1,Müller & Söhne G.m.b.H. / 2,Acme / 3,",
        "b": "ref,name / 1,sohne muller GMBH / 2,Zenith / 3,",
    }
    alike = [{"field": "name", "similarity": 90}]
    assert reasons(match(files, {"match_on": ["ref"], "compare": alike})) == ["mismatch"] * 2
    assert reasons(match(files, {"compare": alike})) == ["missing"] * 4 + ["suggested"] * 2


def test_calculated_fields_are_exact(match):
    files = {"a": "ref,q,p / 1,1.5,0.33", "b": "ref,debit,credit / 1,,0.495", "c": "ref,amount / 1,-0.495"}
    derived = [
        {"name": "amount", "operation": "multiply", "of": ["q", "p"], "sources": ["a"]},
        {"name": "amount", "operation": "subtract", "of": ["debit", "credit"], "sources": ["b"]},
        {"name": "amount", "operation": "negate", "of": ["amount"], "sources": ["b", "c"]},
    ]
    result = match(files, BY_REF, derived=derived)
    assert [line["matched"] for line in result.summary["totals"]] == ["0.495"] * 3


def test_excluded_rows_keep_their_reason_and_their_money(match):
    files = {"a": "ref,amount,status / 1,5.00,ok / 2,7.00,VOID / 3,0.01,ok / 4,2.00,", "b": "ref,amount / 1,5.00"}
    exclude = [
        {"field": "status", "value": "void", "reason": "Voided"},
        {"field": "amount", "when": "below", "value": "0.015", "reason": "Trivial"},
    ]
    result = match(files, BY_REF, exclude=exclude)
    assert result.rows("a", "excluded").select("__line__", "__reason__").rows() == [(3, "Voided"), (4, "Trivial")]
    sums = {"total": "14.01", "matched": "5.00", "open": "2.00", "excluded": "7.01"}
    assert result.summary["totals"][0] == {"source": "a", "currency": "", **sums}


def test_columns_may_have_any_name(match):
    files = {"a": "*,^x$,row / 1,2,3", "b": "block,a/b,id / 1,2,3"}
    fields = {"^k$": {"a": "*", "b": "block"}, "*": {"a": "^x$", "b": "a/b"}}
    result = match(
        files, {"match_on": ["^k$"], "compare": [{"field": "*"}]}, {"compare": [{"field": "*"}]}, fields=fields
    )
    assert result.groups()[0]["rows"]["a"] == [{"*": 1, "^x$": 2, "row": 3}]
    assert result.rows("a", "matched")["__group__"].to_list() == ["group_1"]


def test_a_low_variety_key_is_not_a_cross_product(match):
    rows = pl.select(ref=pl.lit("X"), amount=pl.int_range(20_000))
    result = match(
        {"a": rows, "b": rows.with_columns(pl.col("amount") + 0.0).cast({"amount": pl.Decimal(38, 2)})},
        on_ref(tolerance="0.5"),
    )
    assert result.summary["matched_groups"] == 20_000
    crowd = match({"a": rows, "b": rows.with_columns(pl.col("amount") + 20_000)}, on_ref(tolerance=50_000))
    [tie] = crowd.exceptions(max_rows=2)
    assert (tie["reason"], tie["row_counts"]["a"], len(tie["rows"]["a"])) == ("tie", 20_000, 2)


def test_a_partner_of_a_crowded_row_is_not_matched_to_another(match, monkeypatch):
    monkeypatch.setattr(search, "PAIRS", 0)
    days = [date(2026, 1, 1) + timedelta(days=n) for n in range(0, 400, 2)]
    files = {"a": pl.DataFrame({"date": [date(2026, 7, 21), date(2027, 8, 22)]}), "b": pl.DataFrame({"date": days})}
    assert match(files, {"compare": [{"field": "date", "window_days": 200}]}).summary["matched_groups"] == 0


@pytest.mark.parametrize(
    ("rule", "more", "message"),
    [
        ({"match_on": ["po"]}, {}, "no column 'po' in a, which has: ref, amount, date"),
        (BY_REF, {"fields": {"ref": {"b": "Ref"}}}, "no column 'Ref' in b"),
        (
            {"compare": [{"field": "ref", "tolerance": 1}]},
            {},
            "'ref' holds text in a, but its comparison needs numbers",
        ),
        ({"compare": [{"field": "amount", "window_days": 1}]}, {}, "needs dates"),
        (BY_REF, {"fields": {"amount": {"b": "ref"}}}, "holds numbers in a and text in b"),
        (BY_REF, {"money": "ref"}, "must be a field of numbers"),
        (BY_REF, {"currency": "unit"}, "no column 'unit'"),
        (BY_REF, {"exclude": [{"field": "date", "value": "1 May", "reason": "Old"}]}, "in the form 2026-03-31"),
        (BY_REF, {"exclude": [{"field": "amount", "value": "NaN", "reason": "Odd"}]}, "in the form 1234.50"),
        (BY_REF, {"derived": [{"name": "amount", "operation": "negate", "of": ["ref"]}]}, "column of numbers"),
        (BY_REF, {"fields": {"ref": {"c": "ref"}}}, "There is no source 'c'"),
    ],
)
def test_rules_that_do_not_fit_say_why(match, rule, more, message):
    rows = "ref,amount,date / R1,1.50,2026-03-01"
    with pytest.raises(ValueError, match=message):
        match({"a": rows, "b": rows}, rule, **more)


@pytest.mark.parametrize(
    ("columns", "compare", "money"),
    [
        ("ref,qty,price", ["qty"], "5.00"),
        ("ref,qty,price", ["price"], "6.00"),
        ("ref,boxes,Net_Amount", ["Net_Amount"], "0.50"),
        ("ref,qty,total", ["qty", "total"], "0.50"),
        ("ref,note,x", [], "2.50"),
    ],
)
def test_the_money_at_stake_is_inferred(match, columns, compare, money):
    other = "R,12,3.00" if compare else "S,1,1.00"
    rule = {"match_on": ["ref"], "compare": [{"field": field} for field in compare]}
    result = match({"a": f"{columns} / R,10,2.50", "b": f"{columns} / {other}"}, rule)
    assert result.exceptions()[0]["money"] == money


def test_a_number_too_large_to_compare_is_refused(match):
    with pytest.raises(ValueError, match="too large"):
        match({"a": f"ref,amount / R,{10**24}.00", "b": "ref,amount / R,1.00"}, on_ref(tolerance_percent=2))

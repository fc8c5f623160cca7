"""Matches over files that went through the document reader."""

import pytest

from documents.readers.files import read_file
from documents.readers.options import ReadOptions
from documents.readers.outcome import ROWS_FILE
from studio.core.content.match import MatchRules
from tables.matching.results import MatchResult
from tables.matching.run import run_match

AMOUNT = {"field": "amount"}
BY_REF = {"match_on": ["ref"], "compare": [AMOUNT]}


@pytest.fixture
def match(tmp_path):
    def match_files(bank, ledger, *passes, **rules):
        files = {}
        for name, text in {"bank": bank, "ledger": ledger}.items():
            (folder := tmp_path / name).mkdir()
            (folder / "file").write_text(text.replace(" / ", "\n") + "\n")
            assert not read_file(folder / "file", "file.csv", folder, ReadOptions(), {}).questions
            files[name] = [(name, folder / ROWS_FILE)]
        rules = MatchRules(sources=dict.fromkeys(files, "doc:doc_1"), passes=list(passes or [BY_REF]), **rules)
        run_match(rules, files, tmp_path / "result")
        return MatchResult(tmp_path / "result", files)

    return match_files


@pytest.mark.parametrize(
    ("bank", "ledger", "matched"),
    [
        ("ref,amount / A,USD 100", "ref,amount / A,EUR 100", 0),
        ("ref,amount / A,€1.00 / B,€2.00", "ref,ccy,amount / A,EUR,1.00 / B,USD,2.00", 1),
        ("ref,amount / A,$1.00", "ref,currency,amount / A,CAD,1.00", 1),
        ("ref,unit,amount / A,USD,1.00", "ref,WAERS,amount / A,EUR,1.00", 0),
        ("ref,amount,Original Currency / A,1.00,USD", "ref,amount,Currency / A,1.00,EUR", 1),
        ("ref,amount / N/A,1.00 / -,2.00 / 1.23457E+15,3.00", "ref,amount / N/A,1.00 / -,2.00 / 1.23457E+15,3.00", 0),
        ("ref,amount / 731.0,1.00 / ,2.00", "Ref,Amount / 731,1.00", 1),
    ],
)
def test_currencies_and_keys_as_files_write_them(match, bank, ledger, matched):
    assert match(bank, ledger).summary["matched_groups"] == matched


def test_a_currency_in_the_heading_counts(match):
    fields = {"amount": {"bank": "Paid (USD)", "ledger": "Amount EUR"}}
    assert not match("ref,Paid (USD) / A,1.00", "ref,Amount EUR / A,1.00", fields=fields).groups()


@pytest.mark.parametrize(("ours", "theirs", "matched"), [("5551", "8882", 0), ("B1", "L1", 1), ("5551", "", 1)])
def test_references_that_the_rules_do_not_mention_still_conflict(match, ours, theirs, matched):
    result = match(f"ref,amount / {ours},70.00", f"ref,amount / {theirs},70.00", {"compare": [AMOUNT]})
    assert result.summary["matched_groups"] == matched


def test_the_same_numbers_in_another_order_conflict(match):
    assert not match("ref,amount / INV-1-2,7.00", "ref,amount / INV-2-1,7.00", BY_REF, {"compare": [AMOUNT]}).groups()


def test_a_flagged_cell_is_not_a_zero_in_a_difference(match):
    result = match(
        "ref,debit,credit / A,1O.00,5.00 / B,-,2.00 / C,1.00, / D,3.00,",
        "ref,amount / A,5.00 / B,2.00",
        derived=[{"name": "amount", "operation": "subtract", "of": ["credit", "debit"], "sources": ["bank"]}],
    )
    assert [group["rows"]["bank"][0]["ref"] for group in result.groups()] == ["B"]


def test_every_name_in_a_group_is_checked(match):
    result = match(
        "ref,vendor,amount / A,Acme Ltd,3.00 / B,Acme Ltd,3.00",
        "ref,vendor,amount / A,ACME LTD,1.00 / A,Bogus,1.00 / A,acme ltd,1.00 / "
        "B,ACME LTD,1.00 / B,Acme Ltd.,1.00 / B,acme ltd,1.00",
        {"match_on": ["ref"], "group": True, "compare": [AMOUNT, {"field": "vendor", "similarity": 90}]},
    )
    (exception,) = result.exceptions()
    assert (exception["differences"][0]["value"], len(result.groups())) == ("Bogus", 1)


def test_without_a_key_two_different_rows_against_two_are_a_tie(match):
    result = match("payee,amount / Acme,5.00 / Beta,5.00", "memo,amount / Rent,5.00 / Fee,5.00", {"compare": [AMOUNT]})
    assert list(result.index()["reason"]) == ["tie"] * 4


SIGN = {"name": "amount", "operation": "sign", "of": ["amount", "side"], "sources": ["bank"]}


@pytest.mark.parametrize(
    ("debit", "credit", "negative"),
    [("S", "H", []), ("Af", "Bij", []), ("Dr.", "cr", []), ("C", "A", ["c"]), ("R", "", ["R"])],
)
def test_an_amount_takes_its_sign_from_a_column_of_marks(match, debit, credit, negative):
    result = match(
        f"ref,side,amount / A,{debit},1.00 / B,{credit},2.00 / C,{credit},3.00 / D,{debit},-4.00",
        "ref,amount / A,-1.00 / B,2.00 / C,-3.00 / D,4.00",
        derived=[SIGN | {"negative": negative}],
    )
    assert sorted(group["rows"]["bank"][0]["ref"] for group in result.groups()) == ["A", "B", "D"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("A,D,1.00 / B,W,2.00", "holds 'W'"), ("A,D,1.00 / B,,2.00", "a blank"), ("A,D,-1.00 / B,C,2.00", "has signs")],
)
def test_a_sign_is_never_guessed(match, rows, message):
    with pytest.raises(ValueError, match=message):
        match(f"ref,side,amount / {rows}", "ref,amount / A,1.00", derived=[SIGN])

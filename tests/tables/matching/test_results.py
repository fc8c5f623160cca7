import json

from runs.engine.completion import CITATION

BY_REF = {"match_on": ["ref"], "compare": [{"field": "amount"}]}
FILES = {
    "bank": ["ref,amount / A,1.00 / B,20.00", "ref,amount / C,300.00 / D,4.00"],
    "ledger": "ref,amount / D,4.00 / B,25.00 / A,1.00 / X,301.00",
}


def test_exceptions_are_paged_and_filtered_with_the_largest_first(match):
    result = match(FILES, BY_REF)
    everything = result.exceptions()
    ids = [each["id"] for each in everything]
    assert [each["money"] for each in everything] == ["301.00", "300.00", "5.00"]
    assert json.loads(json.dumps(everything)) == everything
    assert result.exceptions(1, 1) == result.exceptions(reason="missing", exclude=ids[:1]) == everything[1:2]
    assert result.exceptions(ids=ids[2:]) == everything[2:]
    assert result.exceptions(ids=[]) == result.exceptions(9) == result.groups(9) == []
    assert result.unknown([ids[0], "ex_000000000000"]) == ["ex_000000000000"]
    assert CITATION.findall(f"See {ids[0]}, and ({ids[1]}).") == ids[:2]


def test_a_near_miss_names_the_exception_that_holds_it(match):
    ledger, bank, _ = match(FILES, BY_REF).exceptions()
    [candidate] = bank["candidates"]
    assert (candidate["id"], candidate["rows"]) == (ledger["id"], {"ledger": [{"ref": "X", "amount": "301.00"}]})
    assert bank["lines"] == {"bank": [{"origin": "bank-1", "line": 2}], "ledger": []}


def test_exported_rows_carry_their_group_or_exception(match):
    result = match(FILES, BY_REF)
    second = result.groups(1)[0]
    assert result.rows("ledger", "matched").select("ref", "__group__").row(0) == ("D", second["id"])
    first = result.rows("ledger", "matched", exclude=[second["id"]], limit=1)
    assert first.equals(result.rows("ledger", "matched").slice(1, 1))
    assert set(result.rows("bank", "open")["__exception__"]) == set(result.index()["id"][1:])


def test_sources_with_no_rows_give_an_empty_result(match):
    result = match(
        {"a": "ref,amount", "b": "ref,amount"},
        {**BY_REF, "group": True},
        {"compare": [{"field": "amount", "tolerance": 1}]},
    )
    assert result.summary["sources"]["a"] == {"rows": 0, "matched": 0, "open": 0, "excluded": 0}
    assert result.exceptions() == result.groups() == []

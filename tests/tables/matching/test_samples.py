import polars as pl

from tests.tables.matching.harness import typed


def read(path, **options):
    return typed(pl.read_csv(path, infer_schema=False, **options))


def adventureworks(samples):
    files = {"orders": "PurchaseOrderHeader.csv", "lines": "PurchaseOrderDetail.csv"}
    found = {
        name: pl.read_csv(
            samples / "matching/adventureworks" / file, separator="\t", has_header=False, infer_schema=False
        )
        for name, file in files.items()
    }
    return {
        name: typed(text.rename({old: f"column_{n}" for n, old in enumerate(text.columns, 1)}))
        for name, text in found.items()
    }


def test_adventureworks_orders_tie_to_their_lines(match, samples):
    files = adventureworks(samples)
    result = match(
        files,
        {"match_on": ["column_1"], "group": True, "compare": [{"field": "total"}]},
        fields={"total": {"orders": "column_9", "lines": "column_7"}},
    )
    assert (result.summary["matched_groups"], result.summary["exception_count"]) == (4012, 0)
    assert [line["matched"] for line in result.summary["totals"]] == ["63791994.8380"] * 2
    stock = match(
        {"ordered": files["lines"], "stocked": files["lines"]},
        {"match_on": ["column_1", "column_2"], "compare": [{"field": "units"}]},
        fields={"units": {"ordered": "column_4", "stocked": "column_10"}},
    )
    assert stock.index(reason="mismatch").height == stock.summary["exception_count"] == 942


def test_restaurants_are_found_by_name(match, samples):
    folder = samples / "matching/restaurants"
    files = {name: read(folder / f"{name}.csv") for name in ("fodors", "zagats")}
    result = match(files, {"compare": [{"field": "name", "similarity": 85}]})
    offered = {
        (row["id"], candidate["rows"]["zagats"][0]["id"])
        for each in result.exceptions(limit=1000)
        for row in each["rows"]["fodors"]
        for candidate in each["candidates"][:3]
    }
    assert result.summary["matched_groups"] == 0
    assert len(offered & set(read(folder / "matches_fodors_zagats.csv").rows())) >= 110


def test_benchrec_finds_thirteen_and_none_is_wrong(match, samples):
    folder = samples / "matching/benchrec"
    compare = [{"field": "amount", "tolerance": "0.05"}, {"field": "value_date", "window_days": 3}]
    result = match({name: read(folder / f"{name}.csv") for name in ("ledger", "bank")}, {"compare": compare})
    found = {(each["rows"]["ledger"][0]["id"], each["rows"]["bank"][0]["id"]) for each in result.groups()}
    assert len(found) == 13
    assert found <= set(read(folder / "truth.csv").select("ledger_id", "bank_id").rows())

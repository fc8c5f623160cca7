from decimal import Decimal, localcontext

import polars as pl
import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tables import storage
from tables.edits import delete_rows
from tables.frames import write_parquet

LARGEST = Decimal("9" * 18 + "." + "9" * 18)


@pytest.fixture
def bills(make_table):
    table = make_table({"vendor": "text", "amount": "decimal", "units": "integer", "due": "date", "paid": "boolean"})
    rows = [
        ("Zeta", "0.10", 9, "2026-03-01", True),
        ("école 100%", "-20.00", 10, "2026-01-15", False),
        ("Zeta", "0.20", -1, None, False),
        (None, None, None, "2025-12-31", None),
        ("acme [a*]", "100", 2, "2026-03-01", True),
    ]
    table.write([dict(zip(table.table.fields, row, strict=True)) for row in rows])
    return table


@pytest.mark.parametrize(
    ("where", "units"),
    [
        ({"vendor": "Zeta"}, [9, -1]),
        ({"vendor": {"ne": "Zeta"}}, [10, None, 2]),
        ({"vendor": {"contains": "ÉCOLE"}}, [10]),
        ({"vendor": {"contains": "%"}}, [10]),
        ({"vendor": {"contains": "[A*]"}}, [2]),
        ({"vendor": {"contains": "."}}, []),
        ({"vendor": None}, [None]),
        ({"amount": 0.1}, [9]),
        ({"amount": {"gt": "-20", "lt": "0.2000000000000000000001"}}, [9, -1]),
        ({"amount": {"lt": 10**30}}, [9, 10, -1, 2]),
        ({"units": {"gte": "2.5"}}, [9, 10]),
        ({"units": [10, "2"]}, [10, 2]),
        ({"units": []}, []),
        ({"due": {"lt": "2026-02-01"}}, [10, None]),
        ({"paid": False}, [10, -1]),
    ],
)
def test_filters(bills, where, units):
    assert bills.column("units", where=where) == units
    assert bills.query(where=where, limit=1, offset=1)["count"] == len(units)


def test_sorting_is_by_value_with_empty_cells_last(bills):
    assert bills.column("units", sort="units") == [-1, 2, 9, 10, None]
    assert bills.column("amount", sort="-amount") == ["100.00", "0.20", "0.10", "-20.00", None]
    assert bills.column("units", sort=["vendor", "-amount"]) == [-1, 9, 2, 10, None]


def test_identifiers_made_of_digits_are_in_the_order_of_numbers(ledger):
    ledger.write([{"ref": ref} for ref in ("10", "A7", "9", "007", "9" * 25)])
    assert ledger.column("ref", sort="ref") == ["007", "9", "10", "9" * 25, "A7"]
    assert ledger.column("ref", where={"ref": {"gt": 8.5, "ne": "9"}}) == ["10"]


def test_group_totals(bills):
    assert bills.rows(sum=["amount", "units"]) == [{"count": 5, "amount": "80.30", "units": 20}]
    assert bills.rows(sum="amount", where={"units": 77}) == [{"count": 0, "amount": "0.00"}]
    assert bills.query(group_by="paid", sum="amount", sort="amount", limit=2) == {
        "count": 3,
        "offset": 0,
        "rows": [{"paid": False, "count": 2, "amount": "-19.80"}, {"paid": None, "count": 1, "amount": "0.00"}],
    }
    assert bills.query(group_by="vendor", sort="-count", limit=1)["rows"] == [{"vendor": "Zeta", "count": 2}]


def test_a_filter_that_makes_no_sense_says_why(bills):
    with pytest.raises(ValueError, match="The filter on “due”"):
        bills.rows(where={"due": "soon"})
    with pytest.raises(ValueError, match="no column “total”"):
        bills.rows(sort="total")


def test_any_text_can_name_a_column(make_table, tmp_path):
    names = ["a__b", "0", 'it\'s "x" %s ?', "$.a[0]", "金額", "^a.*$", "*", "key", "c1", "number"]
    table = make_table(dict.fromkeys(names, "integer"), key=names[:2])
    row = {name: index for index, name in enumerate(names)}
    table.write([row])
    assert table.rows(where=row, sort=names) == [row]
    assert table.rows(group_by=names[:3], sum=names[3:]) == [row | {"count": 1}]
    write_parquet(table.table, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").to_dicts() == [row | {"__line__": 1}]


@settings(max_examples=15)
@given(st.lists(st.decimals(-LARGEST, LARGEST, places=18) | st.decimals(-99, 99, places=2), min_size=1, max_size=12))
def test_sums_order_and_snapshots_agree_with_python(make_table, tmp_path, values):
    values = [*values, *[LARGEST] * 10]
    with transaction.atomic(), localcontext(prec=60):
        table = make_table({"n": "decimal", "group": "integer"})
        table.write([{"n": value, "group": index % 5} for index, value in enumerate(values)])
        by_group = [Decimal(total) for total in table.column("n", group_by="group", sum="n", sort="-n")]
        assert by_group == sorted((sum(values[start::5]) for start in range(5)), reverse=True)
        assert Decimal(table.column("n", sum="n")[0]) == sum(values)
        assert [Decimal(value) for value in table.column("n", sort="n")] == sorted(values)
        assert len(table.rows(where={"n": values[0]})) == values.count(values[0])
        write_parquet(table.table, tmp_path / "t.parquet")
        assert pl.read_parquet(tmp_path / "t.parquet")["n"].to_list() == values
        transaction.set_rollback(True)


def test_every_page_is_right_around_deleted_rows(make_table, monkeypatch):
    monkeypatch.setattr(storage, "BLOCK", 4)
    table = make_table({"n": "integer"})
    table.write([{"n": n} for n in range(11)])
    table.write([{"n": n} for n in range(11, 20)])
    gone = [0, 3, 4, 5, 6, 7, 13, 19]
    delete_rows(table.table, where={"n": gone})
    left = [n for n in range(20) if n not in gone]
    for offset in range(14):
        page = table.query(offset=offset, limit=5)
        assert (page["count"], [row["n"] for row in page["rows"]]) == (12, left[offset : offset + 5])


def test_a_snapshot_is_typed_even_when_empty(bills, tmp_path):
    schema = {"vendor": pl.String, "amount": pl.Decimal(38, 2), "units": pl.Int64, "due": pl.Date, "paid": pl.Boolean}
    for height in (5, 0):
        write_parquet(bills.table, tmp_path / "t.parquet")
        frame = pl.read_parquet(tmp_path / "t.parquet")
        assert (dict(frame.schema), frame.height) == (schema | {"__line__": pl.Int64}, height)
        delete_rows(bills.table, where={})

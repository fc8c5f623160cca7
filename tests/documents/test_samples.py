"""Real files that others wrote."""

import json
from decimal import Decimal

import pytest


@pytest.fixture
def sample(read, samples):
    return lambda path: read((samples / path).read_bytes(), str(path))


def test_exports(sample, samples):
    for name, expected in json.loads((samples / "exports/expected.json").read_text()).items():
        result = sample(f"exports/{name}")
        assert (name, result.row_count, result.asked) == (name, expected["rows"], "")
        assert all(found.startswith(wanted) for found, wanted in zip(result.names, expected["columns"], strict=False))
        assert len(result.names) >= len(expected["columns"])
        for column, total in expected["sums"].items():
            assert Decimal(result.column(column)["sum"]) == Decimal(total)
        for column, days in expected["dates"].items():
            assert [result.column(column)["min"], result.column(column)["max"]] == days
        bad_cells = {(column, text) for column, texts in expected.get("bad_cells", {}).items() for text in texts}
        assert {(cell["column"], cell["text"]) for cell in result.flagged} == bad_cells


def test_csv_spectrum(sample, samples):
    for path in (samples / "csv-spectrum").glob("*.csv"):
        rows = sample(path).frame.drop("__line__").to_dicts()
        cells = [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]
        assert cells == json.loads(path.with_suffix(".json").read_text())


def test_workbooks(sample):
    for name in ("date", "date_1904", "date_iso"):
        assert sample(f"workbooks/{name}.xlsx")["column_1"][0] == "2021-01-01"
    errors = sample("workbooks/errors.xlsx")
    assert (set(errors["column_1"]), errors.flagged_count) == ({None}, 7)
    for name, cause in (("pass_protected", "password"), ("empty_sheet", "empty")):
        with pytest.raises(ValueError, match=cause):
            sample(f"workbooks/{name}.xlsx")
    for name in ("any_sheets", "header-row", "merged_range", "strict_iso_paths"):
        result = sample(f"workbooks/{name}.xlsx")
        assert result.row_count
        assert not result.questions


def test_invoices(sample):
    for name, total in (("Einfach", "529,87"), ("Gutschrift", "529,87"), ("Rabatte", "215,07")):
        text = " ".join(sample(f"pdf/EN16931_{name}.pdf")["text"])
        assert "471102" in text
        assert total in text


def test_purchase_orders(sample):
    lines = sample("matching/adventureworks/PurchaseOrderDetail.csv")
    orders = sample("matching/adventureworks/PurchaseOrderHeader.csv")
    assert (lines.row_count, orders.row_count) == (8845, 4012)
    assert lines.column("column_7")["sum"] == orders.column("column_9")["sum"] == "63791994.8380"

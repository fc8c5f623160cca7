from decimal import Decimal

import pytest

from studio.core.errors import Conflict
from tables import history
from tables.edits import delete_rows, edit_row
from tables.schemas import row_schema
from tables.writes import prepare


def test_every_type_comes_back_as_written(make_table):
    kinds = {name: name for name in ("text", "integer", "decimal", "boolean", "date", "datetime", "choice")}
    table = make_table(kinds)
    row = {
        "text": '00731 "é" \\ \n😀',
        "integer": -999_999_999_999_999_999,
        "decimal": "-9999999999999.123456",
        "boolean": False,
        "date": "2026-02-28",
        "datetime": "2026-02-28T13:45:00.250000",
        "choice": "open",
    }
    table.write([row, dict.fromkeys(row)])
    assert table.rows() == [row, dict.fromkeys(row)]


def test_a_column_grows_the_places_that_it_is_given(ledger):
    ledger.write([{"ref": "a", "amount": "12.50"}])
    assert ledger.column("amount") == ["12.50"]
    ledger.write([{"ref": "b", "amount": Decimal("0.00001")}])
    assert ledger.column("amount") == ["12.50000", "0.00001"]


@pytest.mark.parametrize(
    ("column", "value", "told"),
    [
        ("decimal", "0." + "1" * 19, "18 decimal places"),
        ("decimal", "1" + "0" * 18, "18 digits"),
        ({"type": "decimal", "max_scale": 2}, "1.005", "2 decimal places"),
        ("decimal", "lots", "lots"),
        ("integer", "1.5", "1.5"),
        ("date", "2026-02-30", "2026-02-30"),
        ({"type": "choice", "choices": ["open", "paid"]}, "lost", "open, paid"),
        ({"type": "text", "required": True}, None, "needs a value"),
        ("text", ["a"], "one value"),
        ("text", "a\x00", "NUL"),
        ("text", "a" * 40_000, "32,767"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_value_that_does_not_fit_is_refused_by_row_and_column(make_table, column, value, told):
    with pytest.raises(ValueError, match=f"Row 1, column “x”: .*{told}"):
        make_table({"x": column}).write([{"x": value}])


def test_a_misspelt_column_is_refused(ledger):
    with pytest.raises(ValueError, match=r"Row 2: there is no column “amt”\. The columns are: ref, amount, note"):
        ledger.write([{"ref": "a"}, {"ref": "b", "amt": 1}])


def test_keys_must_be_present_and_distinct(ledger):
    ledger.write([{"ref": "a"}])
    with pytest.raises(ValueError, match=r"Row 1.*exists already.*Row 3.*also in row 2.*Row 4.*part of the key"):
        ledger.write([{"ref": "a"}, {"ref": "b"}, {"ref": "b"}, {"note": "x"}])
    with pytest.raises(ValueError, match="no row has the key “z”"):
        ledger.write([{"ref": "z", "note": "x"}], "update")
    assert ledger.column("ref") == ["a"]


def test_numbers_in_a_key_are_equal_however_they_are_written(make_table):
    table = make_table({"n": "decimal", "line": "integer", "note": "text"}, key=["n", "line"])
    table.write([{"n": "1.50", "line": 1}, {"n": "1.50", "line": 2}])
    assert table.write([{"n": 1.5, "line": "2", "note": "x"}], "upsert") == {"inserted": 0, "updated": 1}
    assert table.column("note", where={"n": "1.500", "line": [2, 3]}) == ["x"]


def test_an_update_touches_only_the_cells_that_it_mentions(ledger):
    ledger.write([{"ref": ref, "amount": 1, "note": "kept"} for ref in "ab"])
    counts = ledger.write([{"ref": "a", "amount": 2}, {"ref": "b", "note": None}, {"ref": "c"}], "upsert")
    assert counts == {"inserted": 1, "updated": 2}
    assert [tuple(row.values()) for row in ledger.rows()] == [("a", "2", "kept"), ("b", "1", None), ("c", None, None)]


def test_only_a_new_row_must_mention_required_columns(make_table):
    table = make_table({"ref": "text", "name": {"type": "text", "required": True}, "note": "text"}, key=["ref"])
    table.write([{"ref": "a", "name": "A"}])
    table.write([{"ref": "a", "note": "x"}], "upsert")
    with pytest.raises(ValueError, match="Row 1, column “name”: it needs a value"):
        table.write([{"ref": "b", "note": "x"}], "upsert")
    assert row_schema(table.table)["required"] == ["ref", "name"]
    assert row_schema(table.table, partial=True)["required"] == ["ref"]


def test_a_table_without_a_key_keeps_identical_rows_and_cannot_be_updated(make_table):
    table = make_table({"x": "text"})
    table.write([{"x": "a"}, {"x": "a"}])
    assert table.column("x") == ["a", "a"]
    with pytest.raises(ValueError, match="has no key"):
        table.write([{"x": "a"}], "upsert")


def test_a_prepared_write_is_checked_again_when_it_commits(ledger):
    write = prepare(ledger.table, [{"ref": "b", "amount": 1.5}, {"ref": "a"}], "insert")
    assert (write.count, write.preview(5)) == (2, [{"ref": "b", "amount": "1.5"}, {"ref": "a"}])
    ledger.write([{"ref": "a"}])
    with pytest.raises(ValueError, match=r"Row 2.*exists already"):
        write.commit()
    assert ledger.column("ref") == ["a"]
    assert ledger.table.changes.count() == 1


def test_a_stale_edit_is_caught(ledger, owner, admin):
    ledger.write([{"ref": "a", "amount": 1}])
    edit_row(ledger.table, 1, {"amount": 2}, revision=1, user=admin.user)
    with pytest.raises(Conflict, match=admin.user.email):
        edit_row(ledger.table, 1, {"amount": 3}, revision=1, user=owner.user)
    assert ledger.column("amount") == ["2"]


def test_an_edit_may_change_the_key_to_a_free_one(ledger, owner):
    ledger.write([{"ref": "a"}, {"ref": "b"}])
    with pytest.raises(ValueError, match="another row has this key"):
        edit_row(ledger.table, 1, {"ref": "b"}, revision=1, user=owner.user)
    edit_row(ledger.table, 1, {"ref": "c"}, revision=1, user=owner.user)
    ledger.write([{"ref": "a"}])
    assert ledger.column("ref") == ["c", "b", "a"]
    assert ledger.column("ref", where={"ref": "c"}) == ["c"]


def test_history_has_the_author_and_the_old_values(ledger, owner):
    ledger.write([{"ref": "a", "amount": 1}, {"ref": "b"}])
    prepare(ledger.table, [{"ref": "a", "amount": 2}], "update").commit(run_id="run_1")
    assert delete_rows(ledger.table, keys=[{"ref": "a"}, {"ref": "gone"}], run_id="run_2") == 1
    assert delete_rows(ledger.table, where={"amount": None}, user=owner.user) == 1
    assert ledger.query() == {"count": 0, "offset": 0, "rows": []}
    deleted, changed, added = history.of_row(ledger.table, 1)
    assert (added.kind, added.change.user) == ("added", owner.user)
    assert (changed.change.run_id, changed.cells) == ("run_1", [{"column": "amount", "old": "1", "new": "2"}])
    assert (deleted.kind, [cell["old"] for cell in deleted.cells]) == ("deleted", ["a", "2"])
    assert [found.row for found in history.of_change(added.change, 0, 10)] == [1, 2]

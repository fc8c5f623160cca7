import pytest

from studio.core.errors import Conflict
from tables import alterations, history
from tables.columns import Definition
from tables.writes import prepare


@pytest.fixture
def alter(api, owner, ledger):
    ledger.write([{"ref": "007", "amount": "1.25", "note": "same"}, {"ref": "8", "amount": 2, "note": "same"}])

    def patch(status=200, columns=None, **body):
        """`columns` holds changes by column name, None removing the column."""
        changes, stored = columns or {}, ledger.table.columns
        kept = [c | changes.get(c["name"], {}) for c in stored if changes.get(c["name"], {}) is not None]
        added = [{"name": name} | spec for name, spec in changes.items() if name not in ledger.table.fields]
        return api(owner).patch("/tables/ledger", {"columns": kept + added} | body, status=status)

    return patch


def test_renaming_keeps_the_values_and_the_key(alter, ledger):
    answer = alter(columns={"ref": {"name": "reference"}, "due": {"type": "date"}})
    assert (answer["key"], answer["losses"]) == (["reference"], [])
    assert ledger.rows(where={"reference": "8"}) == [{"reference": "8", "amount": "2.00", "note": "same", "due": None}]


def test_removing_a_filled_column_must_be_confirmed(alter, ledger):
    assert "loses 2 values" in alter(422, {"note": None})["detail"][0]["msg"]
    assert alter(columns={"note": None}, preview=True)["losses"] == ["Removing “note” loses 2 values."]
    assert "note" in ledger.table.fields
    alter(columns={"note": None}, confirm=True)
    alter(columns={"note": {"type": "text"}})
    assert ledger.column("note") == [None, None]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"columns": {"amount": {"type": "integer"}}}, "Row 1, column “amount”: “1.25” is not a whole number"),
        ({"columns": {"amount": {"max_scale": 1}}}, "decimal places"),
        ({"columns": {"note": {"type": "date"}}}, "“same” is not a date"),
        ({"columns": {"note": {"type": "choice", "choices": ["other"]}}}, "is not one of"),
        ({"columns": {"due": {"type": "date", "required": True}}}, "needs a value"),
        ({"key": ["note"]}, "Row 2, column “note”: the key “same” is also in row 1"),
    ],
)
def test_a_change_that_the_rows_do_not_fit_is_refused(alter, ledger, change, told):
    before = ledger.rows()
    assert told in alter(422, confirm=True, **change)["detail"][0]["msg"]
    assert (ledger.rows(), ledger.table.layout) == (before, 1)


@pytest.mark.usefixtures("tiny_chunks")
def test_converting_a_key_column_tells_what_reads_differently(alter, ledger, drain):
    ledger.write([{"ref": "9"}])
    assert "“007” becomes “7”" in alter(422, {"ref": {"type": "integer"}})["detail"][0]["msg"]
    alter(columns={"ref": {"type": "integer"}}, confirm=True)
    assert ledger.write([{"ref": 7, "note": "found"}], "upsert") == {"inserted": 0, "updated": 1}
    drain()
    assert ledger.rows(sum="ref") == [{"count": 3, "ref": 24}]
    assert history.of_row(ledger.table, 1)[1].cells == [{"column": "ref", "old": "007", "new": 7}]


def test_a_key_can_be_changed_and_removed(alter, ledger):
    alter(key=["amount", "note"])
    assert ledger.write([{"ref": "x", "amount": 2, "note": "same"}], "upsert")["updated"] == 1
    alter(key=[])
    ledger.write([{"ref": "x", "amount": 2, "note": "same"}])
    assert ledger.column("ref") == ["007", "x", "x"]


def test_a_write_prepared_for_the_old_columns_is_refused(alter, ledger):
    write = prepare(ledger.table, [{"ref": "9", "note": "kept?"}], "insert")
    alter(columns={"note": None}, confirm=True)
    with pytest.raises(ValueError, match="changed while these rows were waiting"):
        write.commit()


def test_a_plan_does_not_cover_rows_written_after_it(ledger, owner):
    columns = [column | {"required": True} for column in ledger.table.columns]
    plan = alterations.plan(ledger.table, Definition(name="ledger", columns=columns, key=["ref"]))
    ledger.write([{"ref": "a"}])
    with pytest.raises(Conflict):
        alterations.apply(owner, plan)

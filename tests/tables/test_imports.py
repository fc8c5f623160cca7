import pytest

from tables import history
from tables.writes import prepare

GOOD = "".join(f"r{n},{n}.50,fine\n" for n in range(30))
FAULTY = f"Ref,Amount,Note\n{GOOD}r1,2.00,again\n,3.00,no key\nr40,12..5,unreadable\n"


@pytest.fixture
def run_import(api, owner, document, drain):
    def run(text, **options):
        started = api(owner).post("/tables/ledger/imports", {"document": document(text).pk} | options, status=201)
        drain()
        return api(owner).get(f"/tables/ledger/imports/{started['id']}")

    return run


@pytest.mark.usefixtures("tiny_chunks")
def test_an_import_upserts_as_one_record(ledger, run_import, owner):
    ledger.write([{"ref": "00731", "amount": 1, "note": "kept"}])
    done = run_import("ref;amount\n00731;1.200,50\nb;-4,25\nc;0,10\n")
    assert (done["status"], done["inserted"], done["updated"]) == ("completed", 2, 1)
    assert ledger.rows()[0] == {"ref": "00731", "amount": "1200.50", "note": "kept"}
    latest, _ = history.changes_of(ledger.table)
    assert (latest.note, latest.user) == ("Import of rows.csv", owner.user)


def test_one_rejected_row_stops_it_all_and_is_reported(ledger, run_import, api, owner):
    done = run_import(FAULTY)
    assert (done["status"], done["rejected"], ledger.rows()) == ("failed", 3, [])
    assert [(fault["line"], fault["column"]) for fault in done["faults"]] == [(32, "ref"), (33, "ref"), (34, "amount")]
    report = api(owner).client.get(f"/api/v1/tables/ledger/imports/{done['id']}/rejected").getvalue()
    lines = report.decode("utf-8-sig").splitlines()
    assert lines[0] == "Ref,Amount,Note,Source line,Why it was rejected"
    assert lines[3].startswith("r40,12..5,unreadable,34,amount: “12..5” could not be read")


def test_rejected_rows_can_be_left_out(ledger, run_import):
    done = run_import(FAULTY, skip_rejected=True)
    assert (done["status"], done["inserted"], done["rejected"]) == ("completed", 30, 3)
    assert ledger.column("note", where={"ref": "r1"}) == ["fine"]


def test_columns_left_over_on_both_sides_need_a_mapping(ledger, document, run_import):
    text = "ref,total,note\na,1.50,x\n"
    with pytest.raises(ValueError, match=r"document's total.*table's amount"):
        prepare(ledger.table, document(text).reading, "insert")
    run_import(text, mapping={"ref": "ref", "amount": "total"})
    assert ledger.rows() == [{"ref": "a", "amount": "1.50", "note": None}]


def test_a_documents_columns_take_the_tables_types(make_table, document):
    table = make_table({"id": "integer", "amount": "text", "day": "datetime", "qty": "decimal"})
    table.write(document("id,amount,day,qty,spare\n12,1.50,2026-03-01,4,x\n").reading)
    assert table.rows() == [{"id": 12, "amount": "1.50", "day": "2026-03-01T00:00:00", "qty": "4"}]


def test_a_table_is_made_from_a_document(api, owner, outsider, document, drain):
    found = document("PO No,Amount,Due\n0042,10.005,2026-03-01\n0043,7.50,2026-03-02\n")
    body = {"name": "orders", "document": f"doc:{found.pk}", "key": ["PO No"]}
    api(outsider).post("/tables", body, status=404)
    assert api(owner).post("/tables", body, status=201)["import_id"]
    drain()
    assert api(owner).get("/tables/orders/rows")["items"][0] == {
        "PO No": "0042",
        "Amount": "10.005",
        "Due": "2026-03-01",
    }

import io
import json

import openpyxl
import pytest

from studio.core.cases.models import Case, Revision
from tables import exports

COLUMNS = [{"name": "ref", "type": "text"}, {"name": "amount", "type": "decimal"}]


def test_a_table_is_created_written_and_read(api, owner):
    created = api(owner).post("/tables", {"name": "open items é", "columns": COLUMNS, "key": ["ref"]}, status=201)
    assert (created["key"], [column["type"] for column in created["columns"]]) == (["ref"], ["text", "decimal"])
    path = "/tables/open items é/rows"
    rows = [{"ref": "a", "amount": 0.1}, {"ref": "b", "amount": "9999999999999.2"}]
    assert api(owner).post(path, {"rows": rows}, status=201) == {"inserted": 2, "updated": 0}
    assert api(owner).get(path, limit=1) == {"items": [{"ref": "a", "amount": "0.1"}], "count": 2}
    assert api(owner).get(path, limit=0) == {"items": [], "count": 2}
    assert api(owner).get(path, where=json.dumps({"amount": {"gt": 1}}), sort="-ref")["items"] == rows[1:]
    total = api(owner).post("/tables/open items é/query", {"sum": ["amount"]})
    assert total["rows"] == [{"count": 2, "amount": "9999999999999.3"}]
    assert api(owner).get("/tables")["items"][0]["row_count"] == 2


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": "ledger"}, "name"),
        ({"name": "a/b"}, "name"),
        ({"columns": []}, "columns"),
        ({"columns": None}, "columns"),
        ({"columns": COLUMNS * 2}, "columns"),
        ({"columns": [{"name": "x", "type": "money"}]}, "type"),
        ({"key": ["missing"]}, "key"),
        ({"keys": ["ref"]}, "keys"),
    ],
)
def test_a_bad_definition_names_its_field(api, owner, ledger, body, field):
    refusal = api(owner).post("/tables", {"name": "new", "columns": COLUMNS} | body, status=422)
    assert refusal["detail"][0]["loc"][-1] == field


def test_an_existing_key_refuses_the_whole_write_unless_it_is_an_upsert(api, owner, ledger):
    ledger.write([{"ref": "a", "amount": 1}])
    body = {"rows": [{"ref": "b"}, {"ref": "a", "amount": 2}]}
    assert "upsert" in api(owner).post("/tables/ledger/rows", body, status=422)["detail"][0]["msg"]
    assert ledger.column("amount") == ["1"]
    assert api(owner).post("/tables/ledger/rows", body | {"operation": "upsert"}) == {"inserted": 1, "updated": 1}


def test_rows_are_edited_and_deleted_with_a_history(api, owner, ledger):
    ledger.write([{"ref": "a", "amount": 1}, {"ref": "b"}])
    row = api(owner).get("/tables/ledger/rows", numbered=True)["items"][0]
    path, edit = f"/tables/ledger/rows/{row['number']}", {"revision": row["revision"], "values": {"amount": "2.5"}}
    assert api(owner).patch(path, edit)["values"]["amount"] == "2.5"
    api(owner).patch(path, edit, status=409)
    api(owner).delete(f"{path}?revision=1", status=409)
    api(owner).delete(path, status=204)
    api(owner).get(path, status=404)
    api(owner).post("/tables/ledger/rows/delete", {}, status=422)
    assert api(owner).post("/tables/ledger/rows/delete", {"keys": [{"ref": "b"}]}) == {"deleted": 1}
    changes = api(owner).get("/tables/ledger/changes")["items"]
    assert [change["operation"] for change in changes] == ["delete", "delete", "edit", "insert"]
    (edited,) = api(owner).get(f"/tables/ledger/changes/{changes[2]['id']}/rows")["items"]
    assert edited["change"]["user"] == owner.user.email
    assert edited["cells"] == [{"column": "amount", "old": "1.0", "new": "2.5"}]
    assert [item["kind"] for item in api(owner).get(f"{path}/history")["items"]] == ["deleted", "changed", "added"]


@pytest.mark.parametrize("query", [{"where": "{"}, {"where": "[1]"}, {"where": "[" * 5000}, {"sort": "nothing"}])
def test_a_bad_selection_is_refused(api, owner, ledger, query):
    for path in ("rows", "export"):
        api(owner).get(f"/tables/ledger/{path}", status=422, **query)


def test_only_editors_change_and_only_members_see(api, reviewer, outsider, ledger):
    ledger.write([{"ref": "a"}])
    for path in ("", "/rows", "/rows/1", "/rows/1/history", "/changes", "/imports", "/export"):
        assert api(reviewer).client.get(f"/api/v1/tables/ledger{path}").status_code == 200
        api(outsider).get(f"/tables/ledger{path}", status=404)
    for path in ("", "/ledger/rows", "/ledger/rows/delete", "/ledger/imports"):
        api(reviewer).post(f"/tables{path}", status=403)
    for path in ("/tables/ledger", "/tables/ledger/rows/1"):
        api(reviewer).patch(path, {}, status=403)
        api(reviewer).delete(path, status=403)
    assert api(outsider).get("/tables")["count"] == 0


def test_a_table_that_a_published_case_names_stays(api, owner, org, ledger):
    case = Case.objects.create(org=org, slug="bank", name="Bank")
    case.published = Revision.objects.create(case=case, number=1, content={"steps": [{"sources": ["table:ledger"]}]})
    case.save()
    assert "“Bank”" in api(owner).delete("/tables/ledger", status=409)["detail"]
    api(owner).patch("/tables/ledger", {"name": "other"}, status=409)
    Case.objects.update(archived=True)
    api(owner).delete("/tables/ledger", status=204)
    api(owner).get("/tables/ledger", status=404)


def test_a_table_that_an_action_uses_stays(api, owner, ledger):
    ledger.write([{"ref": "a"}])
    api(owner).post("/actions", {"name": "look_up", "description": "Finds.", "kind": "table_query", "table": "ledger"})
    assert "look_up" in api(owner).delete("/tables/ledger", status=409)["detail"]
    assert ledger.column("ref") == ["a"]


def test_a_large_workbook_is_written_by_a_child_process(api, owner, ledger, monkeypatch):
    monkeypatch.setattr(exports, "LIGHT_CELLS", 0)
    ledger.write([{"ref": "90071992547409931234", "amount": "2.50"}])
    content = api(owner).client.get("/api/v1/tables/ledger/export?format=xlsx").getvalue()
    assert list(openpyxl.load_workbook(io.BytesIO(content)).active.values)[1] == ("90071992547409931234", 2.5, None)

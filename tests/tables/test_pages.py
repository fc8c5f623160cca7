import io

import openpyxl
import pytest

from tables.edits import edit_row


@pytest.fixture
def filled(ledger):
    ledger.write([{"ref": f"{n:05}", "amount": f"{n}.50", "note": "<b>two\nlines"} for n in range(1, 61)])
    return ledger


def test_the_grid_filters_sorts_pages_and_totals(filled, signed_in, auditor, django_assert_max_num_queries):
    client, asked = signed_in(auditor), {"column": "amount", "test": "gt", "value": "2", "sort": "-amount"}
    with django_assert_max_num_queries(10):
        page = client.get("/tables/ledger", asked | {"page": 2, "totals": 1})
    assert [line["number"] for line in page.context["lines"]] == [str(n) for n in range(10, 1, -1)]
    assert all(text in page.text for text in ("59 matching rows", "1,858.50", "&lt;b&gt;two"))
    assert "data-edit" not in page.text
    export = client.get("/tables/ledger/export.xlsx", asked).getvalue()
    rows = list(openpyxl.load_workbook(io.BytesIO(export)).active.values)
    assert (len(rows), rows[1]) == (60, ("00060", 60.5, "<b>two\nlines"))


def test_a_filter_that_cannot_be_used_is_kept_and_explained(filled, signed_in, owner):
    page = signed_in(owner).get("/tables/ledger", {"column": "amount", "test": "gt", "value": "plenty"})
    assert page.status_code == 422
    assert 'value="plenty"' in page.text
    assert "is not a number" in page.text


def test_a_stale_edit_keeps_both_peoples_changes(filled, signed_in, owner, admin):
    form = {"revision": 1, "c1": "00001", "c2": "9.99", "c3": "<b>two\r\nlines"}
    edit_row(filled.table, 1, {"note": "theirs"}, revision=1, user=admin.user)
    page = signed_in(owner).post("/tables/ledger/rows/1", form)
    assert (page.status_code, filled.rows()[0]["amount"]) == (409, "1.50")
    assert "note is now “theirs”" in page.text
    signed_in(owner).post("/tables/ledger/rows/1", page.context["form"].data)
    assert filled.rows()[0] == {"ref": "00001", "amount": "9.99", "note": "theirs"}


def test_a_row_is_added_and_deleted(ledger, signed_in, owner):
    client = signed_in(owner)
    page = client.post("/tables/ledger/rows/new", {"c1": "", "c2": "1,234"})
    assert (page.status_code, set(page.context["form"].errors)) == (422, {"c1", "c2"})
    client.post("/tables/ledger/rows/new", {"c1": "a", "c2": "1,234.50", "c3": ""})
    assert ledger.rows() == [{"ref": "a", "amount": "1234.50", "note": None}]
    client.post("/tables/ledger/rows/1/delete", {"revision": 1})
    assert ledger.rows() == []
    assert "1234.50" in client.get("/tables/ledger/rows/1").text


def test_a_faulty_definition_is_shown_again(ledger, signed_in, owner):
    columns = {f"form-{n}-{field}": value for n in (0, 1) for field, value in (("name", "ref"), ("type", "text"))}
    form = {"name": "other", "form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 0} | columns
    page = signed_in(owner).post("/tables/-/new", form)
    assert (page.status_code, "Two columns are named “ref”" in page.text) == (422, True)
    page = signed_in(owner).post("/tables/-/new", form | {"name": "ledger", "form-1-name": "other"})
    assert "already" in page.context["form"].errors["name"][0]
    assert signed_in(owner).post("/tables/-/new", {}).status_code == 422


def test_only_editors_change_and_only_members_see(filled, signed_in, reviewer, outsider):
    change = filled.table.changes.get()
    for path in ("", "/rows/1", "/changes", f"/changes/{change.pk}", "/imports", "/export.csv"):
        assert signed_in(reviewer).get(f"/tables/ledger{path}").status_code == 200
        assert signed_in(outsider).get(f"/tables/ledger{path}").status_code == 404
    for path in ("columns", "delete", "rows/new", "rows/1", "rows/1/delete", "imports"):
        assert signed_in(reviewer).post(f"/tables/ledger/{path}").status_code == 403

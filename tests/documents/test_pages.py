import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from documents.uploads import store

ROWS = "ref,amount\n" + "".join(f"R{number},{number}.00\n" for number in range(1, 121)) + "R121,later\nTotal,7260.00\n"
PARTS = ("", "/rows", "/skipped", "/flagged", "/versions", "/corrections")


@pytest.fixture
def path(org):
    return store(org, "ledger.csv", ROWS.encode(), tags=["bank"]).get_absolute_url()


@pytest.mark.parametrize("content", [ROWS.encode(), b"", b"a,b\n", b"%PDF-broken", b"day\n01/02/2026"])
def test_every_page_opens_in_every_state(signed_in, owner, org, content):
    for name in ("a.csv", "a.md"):
        url = store(org, name, content).get_absolute_url()
        assert {signed_in(owner).get(url + part).status_code for part in PARTS} == {200}


def test_rows_are_paged_sorted_and_searched(signed_in, reviewer, path):
    def page(**query):
        return signed_in(reviewer).get(f"{path}/rows", query).text

    assert "101–121 of 121" in page(page=3)
    assert '<mark title="Could not be read">later</mark>' in page(page=3)
    assert ">R120<" in page(sort="-amount")
    assert ">R1<" not in page(search="r77")
    assert "Nothing found" in page(page=99, sort="unknown")


def test_a_skipped_line_can_be_kept(signed_in, owner, path):
    page = signed_in(owner).post(f"{path}/answer", {"read": '{"lines": {"123": "keep"}}'}, follow=True)
    assert "14,520.00" in page.text


def test_a_lined_up_table_can_be_read_as_rows_or_as_text(signed_in, owner, org):
    document = store(org, "a.txt", b"Invoice 7\n\nItem     Amount\nBolts     20.00\nNuts      15.00\n")
    for choice, kind in (("True", "rows"), ("False", "text"), ("True", "rows"), ("", "text")):
        signed_in(owner).post(f"{document.get_absolute_url()}/corrections", {"aligned": choice})
        assert org.documents.get().preview.kind == kind


def test_a_new_version_takes_the_name_and_tags(signed_in, owner, org, path):
    signed_in(owner).post(f"{path}/upload", {"file": SimpleUploadedFile("export.json", b'[{"amount": 1}]')})
    newest = org.documents.get(version=2)
    assert (newest.name, newest.tags, newest.status) == ("ledger.csv", ["bank"], "ready")
    assert "ledger.json" in signed_in(owner).get(f"/documents/{newest.pk}/download")["Content-Disposition"]
    assert [document.pk for document in signed_in(owner).get("/documents").context["page"]] == [newest.pk]


def test_bad_input_is_shown_beside_its_field(signed_in, owner, path):
    assert signed_in(owner).post(f"{path}/corrections", {"header_row": "-1"}).status_code == 422
    page = signed_in(owner).post(f"{path}/tags", {"tags": "x" * 60})
    assert page.status_code == 422
    assert "x" * 60 in page.text


def test_only_owners_change_and_only_members_look(signed_in, reviewer, outsider, path):
    for part in ("/upload", "/answer", "/corrections", "/tags", "/archive"):
        assert signed_in(reviewer).post(path + part).status_code == 403
    assert {signed_in(outsider).get(path + part).status_code for part in (*PARTS, "/download")} == {404}

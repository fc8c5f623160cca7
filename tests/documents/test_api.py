import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from documents import events, processing
from documents.models import Document
from documents.readers import limits
from documents.references import ready_reading

BANK = "Statement\n\ndate;payee;amount\n25.03.2026;Café Nord;-1.200,50\n26.03.2026;Rent;20,00\n"
DOUBTFUL = "date,amount\n03/01/2026,1.00\n03/02/2026,2.00\n"
DAY_FIRST = {"read": {"columns": {"date": {"date_order": "dmy"}}}}


@pytest.fixture
def upload(api, owner):
    def post(text, name="bank.csv", member=owner, status=201, **fields):
        return api(member).form("/documents", {"file": SimpleUploadedFile(name, text.encode()), **fields}, status)

    return post


def test_a_small_file_is_ready_when_the_upload_returns(upload, api, owner):
    document = upload(BANK)
    assert (document["status"], document["row_count"]) == ("ready", 2)
    assert document["sha256"] == hashlib.sha256(BANK.encode()).hexdigest()
    assert [skipped["line"] for skipped in document["skipped"]] == [1, 2]
    amount = document["columns"][2]
    assert (amount["type"], amount["sum"], amount["min"]) == ("decimal", "-1180.50", "-1200.50")
    assert api(owner).get(f"/documents/{document['id']}/rows", offset=1, lines=True) == {
        "count": 2,
        "items": [{"date": "2026-03-26", "payee": "Rent", "amount": "20.00", "__line__": 5}],
    }


def test_an_upload_that_came_through_a_temporary_file_is_hashed_and_kept_whole(upload, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    document = Document.objects.get(pk=upload(BANK)["id"])
    with document.file.open() as original:
        assert (original.read(), document.sha256) == (BANK.encode(), hashlib.sha256(BANK.encode()).hexdigest())


def test_a_large_file_is_left_to_the_worker(upload, api, owner, org, drain, monkeypatch):
    monkeypatch.setattr(processing, "QUICK_BYTES", 10)
    document = upload(BANK)
    assert document["status"] == "processing"
    with pytest.raises(ValueError, match="still being read"):
        ready_reading(org, document["id"])
    drain()
    assert api(owner).get(f"/documents/{document['id']}")["status"] == "ready"


def test_a_document_in_doubt_cannot_be_used_until_it_is_answered(upload, api, owner):
    document = upload(DOUBTFUL)
    path = f"/documents/{document['id']}"
    assert document["status"] == "needs_input"
    assert "3 January 2026 or 1 March 2026" in api(owner).get(f"{path}/rows", status=409)["detail"]
    answered = api(owner).patch(path, {"read": document["questions"][0]["choices"][1]["read"]})
    assert (answered["status"], answered["columns"][0]["max"]) == ("ready", "2026-03-02")


def test_an_answer_is_remembered_but_never_overrules_what_a_file_proves(upload, api, owner, outsider):
    first = api(owner).patch(f"/documents/{upload(DOUBTFUL)['id']}", DAY_FIRST)
    second = upload("date,amount\n04/05/2026,1.00\n", "april.csv")
    assert (second["remembered"], second["columns"][0]["min"]) == (True, "2026-05-04")
    assert upload("date,amount\n04/05/2026,1.00\n04/25/2026,1.00\n")["columns"][0]["min"] == "2026-04-05"
    assert upload(DOUBTFUL, member=outsider)["status"] == "needs_input"
    assert api(owner).delete(f"/documents/{first['id']}/corrections")["status"] == "needs_input"


def test_a_corrected_header_is_remembered_while_it_stays_on_its_line(upload, api, owner):
    first = upload("Anna,Oslo\nBo,Rome")
    api(owner).patch(f"/documents/{first['id']}", {"read": {"header_row": 0}})
    assert upload("Anna,Oslo\nCy,Bern\nDi,Riga")["row_count"] == 3
    assert upload("Staff\nAnna,Oslo\nCy,Bern")["source"]["header_row"] == 2


def test_a_correction_that_is_taken_back_is_forgotten(upload, api, owner):
    path = f"/documents/{upload(BANK)['id']}"
    for given, type in (("text", "text"), (None, "decimal")):
        assert api(owner).patch(path, {"read": {"columns": {"amount": {"type": given}}}})["columns"][2]["type"] == type
        assert upload(BANK)["columns"][2]["type"] == type


def test_reading_again_leaves_the_earlier_reading_as_it_was(upload, api, owner, org):
    document = upload(BANK)
    frozen = ready_reading(org, document["id"])
    api(owner).patch(f"/documents/{document['id']}", {"read": {"columns": {"amount": {"type": "text"}}}})
    assert ready_reading(org, document["id"]).types["amount"] == "text"
    assert str(frozen.frame().collect()["amount"].sum()) == "-1180.50"


def test_a_correction_during_a_reading_is_the_one_that_counts(upload, api, owner, drain, monkeypatch):
    monkeypatch.setattr(processing, "QUICK_BYTES", 10)
    path = f"/documents/{upload(DOUBTFUL)['id']}"
    read = processing.run_heavy

    def interrupted(*args):
        monkeypatch.setattr(processing, "run_heavy", read)
        api(owner).patch(path, DAY_FIRST)
        return read(*args)

    monkeypatch.setattr(processing, "run_heavy", interrupted)
    drain()
    assert api(owner).get(path)["status"] == "ready"


@pytest.mark.parametrize(
    ("read", "field"),
    [
        ({"encoding": "rot13"}, "encoding"),
        ({"delimiter": ";;"}, "delimiter"),
        ({"sheet": "March"}, "sheet"),
        ({"columns": {"total": {"type": "text"}}}, "total"),
        ({"columns": {"date": {"order": "dmy"}}}, "order"),
    ],
)
def test_a_bad_correction_names_its_field(upload, api, owner, read, field):
    answer = api(owner).patch(f"/documents/{upload(BANK)['id']}", {"read": read}, status=422)
    assert answer["detail"][0]["loc"][-1] == field


def test_a_failed_correction_can_be_taken_back(upload, api, owner):
    path = f"/documents/{upload(BANK)['id']}"
    assert "Line 99" in api(owner).patch(path, {"read": {"header_row": 99}})["error"]
    assert api(owner).patch(path, {"read": {"header_row": None}})["status"] == "ready"


def test_the_same_name_makes_a_version_and_keeps_each_original(upload, api, owner):
    first, second = upload(BANK), upload(DOUBTFUL)
    assert (first["version"], second["version"]) == (1, 2)
    response = api(owner).client.get(f"/api/v1/documents/{first['id']}/download")
    assert response.getvalue() == BANK.encode()
    assert response["Content-Disposition"] == 'attachment; filename="bank.csv"'


def test_lists_filter_in_a_constant_number_of_queries(upload, api, owner, django_assert_max_num_queries):
    upload(BANK, "march.csv", tags="Bank, Q1")
    archived = upload(BANK, "april.csv", tags="bank")
    upload(BANK, "may.csv")
    with django_assert_max_num_queries(5):
        assert api(owner).get("/documents", tag="bank")["count"] == 2
    api(owner).patch(f"/documents/{archived['id']}", {"archived": True})
    assert [item["tags"] for item in api(owner).get("/documents", search="BANK")["items"]] == [["bank", "q1"]]


def test_listeners_hear_of_each_reading_and_new_tags(upload, api, owner, monkeypatch):
    heard = []
    monkeypatch.setattr(events, "_listeners", [lambda document: heard.append((document.status, document.tags))])
    path = f"/documents/{upload(DOUBTFUL, tags='bank')['id']}"
    api(owner).patch(path, DAY_FIRST)
    api(owner).patch(path, {"tags": ["bank", "march"]})
    api(owner).patch(path, {"tags": ["march"]})
    assert heard == [("needs_input", ["bank"]), ("ready", ["bank"]), ("ready", ["bank", "march"])]


def test_roles_and_organizations_are_kept_apart(upload, api, reviewer, outsider):
    path = f"/documents/{upload(BANK)['id']}"
    upload(BANK, member=reviewer, status=403)
    api(reviewer).patch(path, DAY_FIRST, status=403)
    for part in ("", "/rows", "/download", "/skipped", "/flagged"):
        api(outsider).get(path + part, status=404)
    assert api(outsider).get("/documents")["count"] == 0


def test_a_file_past_the_limit_is_refused_and_not_kept(upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    assert "larger than the limit" in upload(BANK, status=422)["detail"][0]["msg"]
    assert not Document.objects.exists()


def test_an_empty_file_fails_with_its_cause(upload):
    document = upload("")
    assert (document["status"], document["error"]) == ("failed", "The file is empty.")

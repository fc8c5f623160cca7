import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.html_forms import fields_of

URL = "/cases/pay/launch"
INPUTS = [{"name": "file", "type": "document"}, {"name": "limit", "type": "number"}]


@pytest.fixture
def client(lab, signed_in, owner):
    lab.publish("pay", {"objective": "Check @input.file above @input.limit.", "inputs": INPUTS})
    return signed_in(owner)


def upload(text=b"ref,amount\nA,1.00\n"):
    return {"upload:file": SimpleUploadedFile("march.csv", text)}


def test_the_same_post_launches_once_and_another_again(lab, client):
    fields = fields_of(client.get(URL).text) | {"limit": "1,000.50", "_trial": "on"}
    first, second = (client.post(URL, fields | upload()).url for _ in range(2))
    run, document = lab.org.runs.get(), lab.org.documents.get()
    assert first == second == f"/runs/{run.pk}"
    assert (run.trial, run.plan["values"]["input"]) == (True, {"file": f"doc:{document.pk}", "limit": "1000.50"})
    assert client.post(URL, fields | upload(b"ref,amount\nB,2.00\n")).url != first


def test_an_upload_survives_an_error_elsewhere(lab, client):
    page = client.post(URL, fields_of(client.get(URL).text) | {"limit": "ten"} | upload())
    assert list(page.context["form"].errors) == ["limit"]
    assert client.post(URL, fields_of(page.text) | {"limit": "10"}).status_code == 302
    assert lab.org.documents.count() == 1


def test_a_file_with_a_question_is_not_run(lab, client):
    page = client.post(URL, {"limit": "1"} | upload(b"date,amount\n03/01/2026,1.00\n"))
    assert "needs input" in page.context["form"].errors["file"][0]
    assert lab.org.documents.get().get_absolute_url() in page.text


def test_a_large_file_launches_once_it_is_read(lab, client):
    page = client.post(URL, {"limit": "1"} | upload(b"ref,note\n" + b"A,some more words\n" * 70_000))
    assert ("data-post-again" in page.text, lab.org.runs.count()) == (True, 0)
    lab.drain()
    assert client.post(URL, fields_of(page.text)).status_code == 302


def test_a_stopped_run_is_continued_with_its_inputs(lab, client):
    client.post(URL, {"limit": "7"} | upload())
    first = lab.org.runs.get()
    lab.owner.post(f"/runs/{first.pk}/cancel")
    url = f"{URL}?previous={first.pk}"
    client.post(url, fields_of(client.get(url).text))
    assert first.continuations.get().plan["values"]["input"] == first.plan["values"]["input"]
    assert client.get(f"{URL}?previous=run_other").status_code == 404


def test_the_draft_can_be_tried(lab, client):
    lab.owner.patch("/cases/pay", {"content": {"objective": "Something new."}})
    client.post(f"{URL}?draft", fields_of(client.get(f"{URL}?draft").text))
    run = lab.org.runs.get()
    assert (run.trial, run.revision, run.plan["content"]["objective"]) == (True, None, "Something new.")


def test_with_no_connection_it_links_to_the_form(lab, client):
    lab.org.connections.all().delete()
    for page in (client.get(URL), client.post(URL, {"limit": "1"} | upload())):
        assert 'href="/connections/new"' in page.text
    assert not lab.org.runs.exists()

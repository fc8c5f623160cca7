from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import Example, Opinion
from tests.html_forms import fields_of
from tests.lab import tools
from tests.model_server import call, complete


def test_files_that_are_still_being_read_are_waited_for(lab, signed_in, owner):
    rows = "\n".join(f"R{n * 7},{n}.25,{'x' * 200}" for n in range(6000))
    uploads = [SimpleUploadedFile(name, f"Ref,Amount,Memo\n{rows}".encode()) for name in ("bank.csv", "ledger.csv")]
    waiting = signed_in(owner).post("/cases/_from-files", {"uploads": uploads})
    assert "data-post-again" in waiting.text
    lab.drain()
    assert signed_in(owner).post("/cases/_from-files", fields_of(waiting.text)).url.startswith("/cases/reconcile-")


def test_a_person_who_plays_the_judge_gets_a_row_for_each_exception(lab, signed_in, owner):
    lab.org.connections.all().delete()
    same = "Ref,Amount\nA1,1.10\nB2,2.20\nC3,3.30\n"
    documents = [lab.upload(same + "D4,4.40", "bank.csv"), lab.upload(same + "D4,5.40", "ledger.csv")]
    lab.owner.post("/cases/_from-files", {"documents": documents, "name": "Bank"})
    client = signed_in(owner)
    turn = client.post("/cases/bank/step-through", fields_of(client.get("/cases/bank/step-through").text)).url
    lab.drain()
    client.post(turn, fields_of(client.get(turn).text) | {"opinions.0.decision": "reject"})
    lab.drain()
    assert Opinion.objects.get().decision == "reject"
    assert "Resolve 1 exception" in client.get(turn).text


def test_expectations_survive_their_form_and_a_stale_edit_is_refused(lab, signed_in, owner):
    lab.findings(requires_approval=False)
    lab.publish("pay", {"objective": "Log it.", "tools": tools("log_finding")})
    run = lab.run(call("log_finding", rows=[{"ref": "007", "amount": "5.00"}]), complete(), case="pay")
    client = signed_in(owner)
    page = client.post(f"/runs/{run['id']}/keep").url
    before, fields = Example.objects.get().expected, fields_of(client.get(page).text)
    assert "Enter a number" in client.post(page, fields | {"max_cost_usd": "cheap"}).text
    assert client.post(page, fields | {"max_cost_usd": "0.25"}).status_code == 302
    assert Example.objects.get().expected == before | {"max_cost_usd": "0.25"}
    assert "Someone else changed" in client.post(page, fields).text

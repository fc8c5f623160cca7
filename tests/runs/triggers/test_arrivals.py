import json
import time
from unittest import mock

import pytest
from django.core import mail

from documents.uploads import store
from runs.models import Firing, Run, Trigger
from studio.core.signatures import new_secret, signed_headers, verified_id
from tests.model_server import complete


@pytest.fixture
def trigger_on(lab):
    lab.model.respond_with(lambda request: complete("Done"))

    def make(kind, declared, **fields):
        lab.publish("check", {"objective": "Check.", "inputs": declared})
        return lab.owner.post("/triggers", {"case": "check", "kind": kind, **fields})

    return make


FILE = [{"name": "file", "type": "document"}]


def inputs():
    return [run.plan["values"]["input"] for run in Run.objects.order_by("created")]


def arrive(lab, name, *tags):
    return store(lab.org, name, f"ref,amount\n{name},1\n".encode(), tags=tags)


def test_the_published_example_of_standard_webhooks_verifies():
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,other v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    with mock.patch.object(time, "time", return_value=1614265330):
        assert verified_id("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", headers, b'{"test": 2432232314}')


def test_a_webhook_launches_once_and_only_when_signed(lab, client, trigger_on):
    trigger = trigger_on("webhook", [{"name": "amount", "type": "number"}, {"name": "unit"}], inputs={"unit": "UK"})
    secret, good = trigger["secret"], b'{"data": {"amount": 12.50, "unit": "FR", "other": 1}}'

    def post(body=good, headers=None):
        headers = signed_headers(secret, "m1", body) if headers is None else headers
        return client.post(trigger["webhook_path"], body, "application/json", headers=headers).status_code

    with mock.patch.object(time, "time", return_value=time.time() - 400):
        stale = signed_headers(secret, "m1", good)
    wrong = [{}, stale, signed_headers(new_secret(), "m1", good), signed_headers(secret, "m1", b"{}")]
    assert [post(headers=headers) for headers in wrong] == [401] * 4
    assert [post(body) for body in (b"[]", b"\xff", b'{"a": "\\u0000"}', b" " * 300_000)] == [422, 422, 422, 413]
    assert [post(), post()] == [202, 200]
    lab.drain()
    assert post() == 200
    assert inputs() == [{"amount": "12.50", "unit": "UK"}]
    assert secret not in json.dumps(lab.owner.get("/triggers")) + Trigger.objects.get().secret
    lab.owner.post(f"/triggers/{trigger['id']}/secret")
    assert post() == 401


def test_each_newly_tagged_document_launches_once(lab, trigger_on):
    old = arrive(lab, "old.csv", "bank")
    trigger_on("document", FILE, tag="Bank")
    new, late = arrive(lab, "new.csv", "bank"), arrive(lab, "late.csv")
    arrive(lab, "other.csv", "ledger")
    for document in (old, new, late):
        lab.owner.patch(f"/documents/{document.pk}", {"tags": ["bank", "seen"]})
    lab.drain()
    assert sorted(each["file"] for each in inputs()) == sorted([f"doc:{new.pk}", f"doc:{late.pk}"])


def test_a_crash_after_the_launch_does_not_launch_again(lab, trigger_on):
    trigger = trigger_on("schedule", FILE, cron="0 7 * * *", inputs={"file": "newest:bank"})
    arrive(lab, "january.csv", "bank")
    newest = arrive(lab, "february.csv", "bank")
    lab.owner.post(f"/triggers/{trigger['id']}/run")
    with mock.patch("runs.triggers.firing._record_launch", side_effect=RuntimeError), pytest.raises(RuntimeError):
        lab.drain()
    arrive(lab, "march.csv", "bank")
    Firing.objects.update(lease_until=newest.created_at)
    lab.drain()
    assert inputs() == [{"file": f"doc:{newest.pk}"}]
    assert Firing.objects.get().outcome == "launched"


def test_a_trigger_that_cannot_launch_tells_its_owner_once(lab, trigger_on, settings, signed_in, owner, admin):
    settings.EMAIL_CONFIGURED = True
    path = "/triggers/" + trigger_on("schedule", FILE, cron="0 7 * * *", inputs={"file": "newest:bank"})["id"]
    for _ in range(2):
        firing = lab.owner.post(f"{path}/run")
        lab.drain()
    assert lab.org.deliveries.count() == 1
    assert mail.outbox[0].to == [owner.user.email]
    for text in (mail.outbox[0].body, signed_in(owner).get(path).text, signed_in(owner).get("/").text):
        assert "No document has the tag “bank”" in text
    arrive(lab, "march.csv", "bank")
    lab.owner.post(f"{path}/history/{firing['id']}/retry")
    lab.drain()
    assert (len(inputs()), lab.owner.get(path)["problem"]) == (1, "")


def test_fixed_inputs_are_checked_on_saving(lab, trigger_on):
    trigger_on("webhook", FILE)
    for given in [{}, {"file": "doc:doc_000000000000"}, {"file": "newest:"}, {"file": {}}, {"typo": 1}]:
        body = {"case": "check", "kind": "schedule", "cron": "0 7 * * *", "inputs": given}
        assert "inputs" in str(lab.owner.post("/triggers", body, 422))


def test_the_owner_hears_of_a_tagged_document_that_is_not_ready(lab, trigger_on, settings):
    settings.EMAIL_CONFIGURED = True
    path = "/triggers/" + trigger_on("document", FILE, tag="bank")["id"]
    store(lab.org, "broken.xlsx", b"PK\x03\x04 cut short", tags=["bank"])
    lab.drain()
    assert "“broken.xlsx” arrived, but is not ready" in lab.owner.get(path)["problem"]
    unclear = store(lab.org, "unclear.csv", b"id;amt\na;-4.000\n", tags=["bank"])
    lab.drain()
    assert "“unclear.csv” arrived, but is not ready" in lab.owner.get(path)["problem"]
    assert (lab.org.deliveries.filter(event="trigger.failed").count(), inputs()) == (2, [])
    lab.owner.patch(f"/documents/{unclear.pk}", {"read": {"columns": {"amt": {"decimal": ","}}}})
    lab.drain()
    assert (inputs(), lab.owner.get(path)["problem"]) == ([{"file": f"doc:{unclear.pk}"}], "")

import base64
import logging

import pytest
from django.core import serializers

from runs.models import Review, Run, Step
from studio.core.orgs.models import AuditEntry, Secret
from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer, OutsideServer, redirect

KEY = "tok/en+Zq81x0Lm"
BEARER = [{"name": "Authorization", "value": "Bearer", "secret": "erp"}]


@pytest.fixture
def secret(api, admin, outside):
    return api(admin).post("/secrets", {"name": "erp", "value": KEY, "hosts": [outside.url + "/v1"]}, 201)


def test_an_echoed_secret_is_in_no_prompt_trace_record_or_log(lab, outside, secret, define, caplog):
    caplog.set_level(logging.DEBUG)
    define("POST", headers=BEARER, requires_approval=False)
    define("GET", name="other")
    outside.script(
        Answer({"you": f"Bearer {KEY}", KEY: 1}, headers={"X-Echo": KEY, "Location": f"/?k={KEY}"}),
        Answer("x" * 1955 + KEY, 400),
        Answer('{"last": "tok/en+\\u005aq81x0Lm"}'),
        Answer(KEY, 302, {"Location": KEY}),
    )
    run = lab.run(
        call("erp", n=1), call("erp", n=2), call("other"), call("erp"), complete(), tools=tools("erp", "other")
    )
    assert lab.decide(run, "skip")["status"] == "completed"
    assert outside.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    stored = [row for model in (Run, Step, Review, AuditEntry, Secret) for row in model.objects.all()]
    everything = str([lab.model.requests, lab.trace(run), serializers.serialize("json", stored), caplog.text])
    assert "tok/en" not in everything
    assert all("[secret]" in step["observation"] for step in lab.trace(run)[:3])


def test_a_secret_goes_only_to_its_hosts_at_every_hop(outside, secret, define, attempt, settings):
    with OutsideServer() as other:
        settings.ALLOWED_PRIVATE_HOSTS = [outside.host, other.host]
        assert "may be sent only to" in str(define("GET", other.url, 422, headers=BEARER))
        define(headers=BEARER)
        outside.script(redirect(other.url))
        other.script(redirect(outside.url))
        assert attempt("erp")[0] == "succeeded"
    assert [request.headers["Authorization"] for request in other.requests] == [None]
    assert [request.headers["Authorization"] for request in outside.requests] == [f"Bearer {KEY}"] * 2


def test_a_secret_is_not_sent_in_the_clear_to_a_public_host(api, admin, define):
    api(admin).post("/secrets", {"name": "erp", "value": KEY, "hosts": ["ERP.example"]})
    assert "https://" in str(define("GET", "http://erp.example/orders", 422, headers=BEARER))
    define("GET", "https://erp.example/orders", headers=BEARER)


def test_a_change_to_a_secret_applies_at_the_next_call(api, admin, outside, secret, define, attempt):
    define(headers=[{"name": "Authorization", "value": "Basic", "secret": "erp"}])
    api(admin).patch("/secrets/erp", {"value": "clerk:hunter2hunter2"})
    attempt("erp")
    assert outside.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"clerk:hunter2hunter2").decode()
    api(admin).delete("/secrets/erp")
    assert (attempt("erp"), len(outside.requests)) == (("failed", "There is no secret named “erp”."), 1)


def test_nobody_reads_a_secret_back_or_sends_it_somewhere_new(api, admin, owner, outsider, secret, signed_in):
    assert set(secret) == {"name", "hosts", "changed"}
    assert api(owner).get("/secrets")["items"][0].keys() == secret.keys()
    api(owner).patch("/secrets/erp", {"value": KEY}, 403)
    api(outsider).patch("/secrets/erp", {"value": KEY}, 404)
    assert "value again" in str(api(admin).patch("/secrets/erp", {"hosts": ["mine.example"]}, 422))
    assert KEY not in str(api(admin).post("/secrets", {"name": "b", "value": KEY + "\n2", "hosts": []}, 422))
    assert KEY not in signed_in(admin).get("/secrets/erp").text
    refused = signed_in(admin).post("/secrets/-/new", {"name": "b", "value": KEY, "hosts": "*.example"})
    assert (refused.status_code, KEY in refused.text, "in full" in refused.text) == (422, False, True)


def test_a_redirect_does_not_carry_a_secret_elsewhere_in_its_address(outside, secret, define, attempt, settings):
    with OutsideServer() as other:
        settings.ALLOWED_PRIVATE_HOSTS = [outside.host, other.host]
        define(headers=BEARER)
        outside.script(redirect(f"/again?token={KEY}"), redirect(f"{other.url}/next?token={KEY}"))
        assert "may be sent only to" in attempt("erp")[1]
        assert (len(outside.requests), other.requests) == (2, [])

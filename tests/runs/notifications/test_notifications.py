import asyncio
import email.policy
import json
import socket
from datetime import timedelta
from unittest import mock

import pytest
from aiosmtpd.controller import Controller
from django.utils import timezone

from runs.models import Delivery, Review, Webhook
from runs.notifications import delivering
from studio.core.signatures import verified_id
from tests.model_server import call, complete
from tests.outside_server import Answer

ASK = call("__pause_for_human__", question="Which one?")


class Mailbox:
    def __init__(self):
        self.messages, self.replies = [], []

    async def handle_DATA(self, server, session, envelope):
        reply = self.replies.pop(0) if self.replies else None
        if reply == "slow":
            await asyncio.sleep(2)
        if reply is None:
            self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return reply or "250 OK"

    def subjects(self, member):
        return [
            each["Subject"].removeprefix("Process Studio: ")
            for each in self.messages
            if each["To"] == member.user.email
        ]


@pytest.fixture
def smtp(settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Mailbox(), "127.0.0.1", port)
    server.start()
    settings.EMAIL_CONFIGURED, settings.PUBLIC_URL = True, "https://studio.example"
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    yield server.handler
    server.stop()


@pytest.fixture
def hook(api, admin, outside):
    body = {"name": "Room", "url": f"{outside.url}/T0/private-part"}
    return lambda **fields: api(admin).post("/notifications/webhooks", body | fields)


def later(lab, **span):
    with mock.patch.object(timezone, "now", return_value=timezone.now() + timedelta(**span)):
        lab.drain()


def retry(lab):
    Delivery.objects.filter(state="retrying").update(due_at=timezone.now())
    lab.drain()
    return Delivery.objects.values_list("state", "attempts").get()


def test_the_right_people_are_told_by_default(lab, smtp, owner, reviewer, admin, auditor, api, signed_in):
    api(admin).put("/notifications/mail", {"events": ["cap.near"]})
    run = lab.run(ASK, complete("Done"), review_due={"hours": 1})
    review = Review.objects.get()
    assert f"https://studio.example/reviews/{review.pk}" in smtp.messages[0].get_content()
    signed_in(reviewer).get(f"/reviews/{review.pk}")
    later(lab, hours=2)
    lab.decide(run, "answer", text="That one")
    assert smtp.subjects(reviewer) == ["Review waiting: Check the payments.", "Review overdue: Check the payments."]
    assert smtp.subjects(owner) == ["Completed: Check the payments."]
    assert smtp.subjects(admin) == smtp.subjects(auditor) == []


def test_many_reviews_share_a_mail_and_children_end_silently(lab, smtp, reviewer):
    lab.model.respond_with(lambda request: ASK)
    step = {"type": "agent", "name": "each", "objective": "Check @item.", "for_each": "@input.names"}
    run = lab.run(steps=[step], inputs={"names": [f"n{n}" for n in range(25)]})
    later(lab, minutes=6)
    assert 1 <= len(smtp.subjects(reviewer)) <= 6
    assert sum(Delivery.log_of(lab.org).values_list("event_count", flat=True)) == Review.objects.count() > 2
    lab.owner.post(f"/runs/{run['id']}/cancel")
    assert Delivery.objects.filter(event="run.ended").count() == 1


def test_the_sixth_message_in_five_minutes_waits_for_those_after_it(lab, smtp, owner):
    for _ in range(8):
        lab.run(complete("Done"))
    assert len(smtp.subjects(owner)) == 5
    later(lab, minutes=6)
    assert sorted(Delivery.log_of(lab.org).values_list("event_count", flat=True)) == [1, 1, 1, 1, 1, 3]


def test_trials_tell_nobody(lab, smtp):
    lab.decide(lab.run(ASK, complete("Done"), trial=True), "answer", text="That")
    assert not Delivery.objects.exists()


def test_mail_survives_a_busy_or_slow_server_and_can_be_sent_again(lab, smtp, settings, api, admin):
    smtp.replies, settings.EMAIL_TIMEOUT = ["451 Busy", "slow", "550 No such user"], 0.5
    lab.run(complete("Done"))
    assert [retry(lab), retry(lab)] == [("retrying", 2), ("failed", 3)]
    [logged] = api(admin).get("/notifications/deliveries")["items"]
    assert "550 No such user" in logged["result"]
    api(admin).post(f"/notifications/deliveries/{logged['id']}/resend")
    assert retry(lab) == ("delivered", 1)
    assert len(smtp.messages) == 1


def test_a_webhook_is_signed_and_retried_under_one_id(lab, hook, outside, monkeypatch, api, admin):
    monkeypatch.setattr(delivering, "WEBHOOK_SECONDS", 0.5)
    added = hook(events=["run.ended"])
    outside.script(Answer("private-part", 503), Answer("", delay=1), Answer("", hang_up=True), Answer("ok"))
    run = lab.run(complete("Done"))
    assert [retry(lab) for _ in range(3)] == [("retrying", 2), ("retrying", 3), ("delivered", 4)]
    ids = {verified_id(added["secret"], each.headers, each.body) for each in outside.requests}
    assert ids == {Delivery.objects.get().pk}
    assert outside.requests[-1].json["data"]["run_id"] == run["id"]
    kept = [added, *Webhook.objects.values(), *Delivery.objects.values(), *lab.org.audit_entries.values()]
    assert "private-part" not in json.dumps(kept, default=str)
    lab.owner.get("/notifications/webhooks", 403)


def test_retries_are_bounded(lab, hook, outside):
    hook()
    outside.respond_with(lambda request: Answer("", 500))
    lab.run(complete("Done"))
    assert [retry(lab) for _ in range(9)][-1] == ("failed", 7)


def test_a_private_address_that_is_not_listed_gets_nothing(lab, hook, outside, settings, api, admin):
    settings.ALLOWED_PRIVATE_HOSTS = []
    api(admin).post(f"/notifications/webhooks/{hook()['id']}/test")
    assert (retry(lab), outside.requests) == (("failed", 1), [])


def test_a_models_text_makes_no_mention_or_link_in_chat(lab, hook, outside):
    hook(format="slack")
    lab.run(call("__pause_for_human__", question="<!channel> @here <https://a.example|pay> [x](y) www.b.example 12.50"))
    text = outside.requests[0].json["text"]
    assert not any(live in text for live in ("<", "@here", "://", "](", "b.example"))
    assert "12.50" in text


def test_a_replaced_secret_signs_from_then_on(lab, hook, outside, api, admin, signed_in):
    added, browser = hook(), signed_in(admin)
    path = f"/notifications/webhooks/{added['id']}"
    assert "Replace the secret" in browser.get(path).text
    assert "whsec_" in browser.post("/notifications/act", {"do": f"secret {added['id']}"}).text
    lab.owner.post(f"{path}/secret", None, 403)
    secret = api(admin).post(f"{path}/secret")["secret"]
    lab.run(complete("Done"))
    [sent] = outside.requests
    assert secret != added["secret"]
    assert verified_id(secret, sent.headers, sent.body)

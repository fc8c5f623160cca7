"""Emptying the outbox. A message may arrive twice after a crash, and is never dropped without a record."""

import json
import smtplib
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from runs.models import Delivery, DeliveryState, Webhook, WebhookFormat
from runs.notifications import wording
from studio.core import outbound
from studio.core.jobs.lease import Lease, release_connection
from studio.core.orgs.encryption import decrypt
from studio.core.signatures import signed_headers
from studio.core.text import storable

TEST = "test"
# A person or a chat room gets at most this many messages in any such period.
MOST_MESSAGES, PERIOD = 5, timedelta(minutes=5)
PAUSES = [timedelta(seconds=seconds) for seconds in (10, 60, 300, 1800, 7200, 21_600)]
WEBHOOK_SECONDS = 15.0


class Attempt(NamedTuple):
    state: DeliveryState
    result: str


def deliver(delivery: Delivery, lease: Lease) -> datetime | None:
    if delivery.carrier_id or delivery.state in (DeliveryState.DELIVERED, DeliveryState.FAILED):
        return None
    if delivery.sealed is None:
        if later := lease.commit(lambda: _seal(delivery), progress=False):
            return later
        delivery.refresh_from_db()
    state, result = _post(delivery, delivery.webhook) if delivery.webhook else _mail(delivery)
    # Whoever sends a test is waiting for its result.
    if state == DeliveryState.RETRYING and (delivery.attempts >= len(PAUSES) or delivery.event == TEST):
        state = DeliveryState.FAILED
    lease.commit(object, state=state, result=storable(result[:500]), attempts=delivery.attempts + 1)
    return timezone.now() + PAUSES[delivery.attempts] if state == DeliveryState.RETRYING else None


def _seal(delivery: Delivery) -> datetime | None:
    """A message takes along all that waits for the same people. Returns when to come back, if it must wait itself."""
    now, carried = timezone.now(), 0
    if delivery.event != TEST and (delivery.webhook is None or delivery.webhook.format == WebhookFormat.SLACK):
        to = {"member": delivery.member_id} if delivery.member_id else {"webhook": delivery.webhook_id}
        theirs = Delivery.objects.filter(carrier=None, **to).exclude(event=TEST)
        recent = list(theirs.filter(sealed__gt=now - PERIOD).order_by("-sealed")[:MOST_MESSAGES])
        if len(recent) == MOST_MESSAGES and (oldest := recent[-1].sealed):
            return oldest + PERIOD
        waiting = theirs.filter(sealed=None).exclude(pk=delivery.pk)
        carried = waiting.update(carrier=delivery, epoch=F("epoch") + 1, lease_until=None, due_at=None)
    delivery.row().update(sealed=now, event_count=carried + 1)
    return None


def _mail(delivery: Delivery) -> Attempt:
    if not settings.EMAIL_CONFIGURED:
        return Attempt(DeliveryState.FAILED, "Mail is not set up: STUDIO_EMAIL_URL is empty.")
    message = wording.mail(delivery)
    release_connection()
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused as error:
        return _refused_mail(*next(iter(error.recipients.values())))
    except smtplib.SMTPResponseException as error:
        return _refused_mail(error.smtp_code, error.smtp_error)
    except OSError as error:
        return Attempt(DeliveryState.RETRYING, f"The mail server did not take it: {error}")
    except ValueError as error:
        return Attempt(DeliveryState.FAILED, f"The mail could not be written: {error}")
    return Attempt(DeliveryState.DELIVERED, "The mail server took it.")


def _refused_mail(code: int, reply: bytes | str) -> Attempt:
    words = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return Attempt(
        DeliveryState.FAILED if code >= 500 else DeliveryState.RETRYING, f"The mail server said: {code} {words}"
    )


def _post(delivery: Delivery, webhook: Webhook) -> Attempt:
    """Only the status is kept: the body of an answer may quote the address."""
    if not webhook.enabled and delivery.event != TEST:
        return Attempt(DeliveryState.FAILED, "The webhook is turned off.")
    body = json.dumps(wording.payload(delivery, webhook.format)).encode()
    headers = {"Content-Type": "application/json"} | signed_headers(decrypt(webhook.secret), delivery.pk, body)
    release_connection()
    try:
        address = decrypt(webhook.address)
        answer = outbound.send("POST", address, headers=headers, body=body, seconds=WEBHOOK_SECONDS, most_bytes=65_536)
        status = answer.status_code
    except outbound.Refused as error:
        return Attempt(DeliveryState.FAILED, str(error))
    except outbound.NotSent as error:
        return Attempt(DeliveryState.RETRYING, str(error))
    except outbound.AnswerLost as error:
        if error.status is None:
            return Attempt(DeliveryState.RETRYING, str(error))
        status = error.status
    may_pass = status >= 500 or status in (408, 409, 425, 429)
    failure = DeliveryState.RETRYING if may_pass else DeliveryState.FAILED
    return Attempt(DeliveryState.DELIVERED if 200 <= status < 300 else failure, f"It answered {status}.")

"""What admins and members choose: webhooks, which mail they get, tests and second tries."""

from collections.abc import Collection

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.urls import reverse
from pydantic import Field

from runs.models import Delivery, DeliveryState, OptOut, Topic, Webhook, WebhookFormat
from runs.notifications.delivering import TEST
from studio.core.content.base import Strict
from studio.core.errors import Conflict, blamed_on
from studio.core.ids import new_id
from studio.core.jobs.dispatch import wake
from studio.core.orgs.encryption import encrypt
from studio.core.orgs.models import Member, audit
from studio.core.outbound import checked_url
from studio.core.signatures import new_secret


class WebhookChange(Strict):
    """What is left out stays as it is."""

    name: str | None = Field(None, min_length=1, max_length=120)
    url: str | None = Field(None, max_length=2000, description="Stored encrypted, and never shown again")
    format: WebhookFormat | None = None
    events: list[Topic] | None = Field(None, min_length=1, max_length=len(Topic))
    enabled: bool | None = None


class NewWebhook(WebhookChange):
    name: str = Field(min_length=1, max_length=120)
    url: str = Field(max_length=2000, description="Stored encrypted, and never shown again")


def webhook_of(member: Member, webhook_id: str) -> Webhook:
    return get_object_or_404(member.org.webhooks, pk=webhook_id.replace("\0", "?"))


def add_webhook(member: Member, new: NewWebhook) -> tuple[Webhook, str]:
    """Also gives its signing secret, which cannot be read again."""
    secret = new_secret()
    webhook = Webhook(
        id=new_id("hook"), org=member.org, format=WebhookFormat.JSON, events=Topic.values, secret=encrypt(secret)
    )
    change_webhook(member, webhook, new, "webhook.added")
    return webhook, secret


def change_webhook(member: Member, webhook: Webhook, change: WebhookChange, action: str = "webhook.changed") -> None:
    for name, value in change.model_dump(exclude_none=True, exclude={"url"}).items():
        setattr(webhook, name, value)
    if change.url is not None:
        with blamed_on("url"):
            webhook.host, webhook.address = checked_url(change.url).host, encrypt(change.url)
    with transaction.atomic():
        webhook.save()
        audit(member, action, webhook.name, host=webhook.host, events=webhook.events, enabled=webhook.enabled)


def replace_secret(member: Member, webhook: Webhook) -> str:
    secret = new_secret()
    with transaction.atomic():
        Webhook.objects.filter(pk=webhook.pk).update(secret=encrypt(secret))
        audit(member, "webhook.secret_replaced", webhook.name)
    return secret


def delete_webhook(member: Member, webhook: Webhook) -> None:
    with transaction.atomic():
        audit(member, "webhook.deleted", webhook.name)
        webhook.delete()


def mail_events(member: Member) -> list[str]:
    unwanted = set(member.opt_outs.values_list("event", flat=True))
    return [event for event in Topic.values if event not in unwanted]


def choose_mail(member: Member, events: Collection[str]) -> None:
    with transaction.atomic():
        member.opt_outs.all().delete()
        unwanted = [OptOut(member=member, event=event) for event in Topic.values if event not in events]
        OptOut.objects.bulk_create(unwanted, ignore_conflicts=True)
        audit(member, "notifications.chosen", member.user.email, events=list(events))


def send_test(member: Member, webhook: Webhook | None = None) -> Delivery:
    """To the webhook, or else to the member's own mail."""
    if webhook is None and not settings.EMAIL_CONFIGURED:
        raise ValidationError("Mail is not set up. Whoever runs the studio sets STUDIO_EMAIL_URL.")
    with transaction.atomic():
        delivery = Delivery.objects.create(
            id=new_id("msg"),
            org=member.org,
            member=None if webhook else member,
            webhook=webhook,
            event=TEST,
            title="A test message",
            text=f"{member.user} sent this to check that notifications arrive.",
            path=reverse("notifications"),
        )
        wake(Delivery, delivery.pk)
        audit(member, "notification.tested", delivery.recipient)
    return delivery


def send_again(member: Member, delivery_id: str) -> Delivery:
    delivery = get_object_or_404(Delivery.log_of(member.org), pk=delivery_id.replace("\0", "?"))
    with transaction.atomic():
        if not delivery.row().exclude(state=DeliveryState.WAITING).update(state=DeliveryState.WAITING, attempts=0):
            raise Conflict("It is already waiting to be sent.")
        wake(Delivery, delivery.pk)
        audit(member, "notification.sent_again", delivery.pk, to=delivery.recipient)
    delivery.refresh_from_db()
    return delivery

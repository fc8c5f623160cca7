from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from runs.models import Delivery, DeliveryState, Topic, Webhook, WebhookFormat
from runs.notifications import choosing
from runs.notifications.choosing import NewWebhook, WebhookChange, webhook_of
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict

router = Router(tags=["Notifications"])
ADMINS = needs("administer")


class MailChoice(Strict):
    events: list[Topic] = Field(max_length=len(Topic))


class WebhookOut(Schema):
    id: str
    name: str
    host: str
    format: WebhookFormat
    events: list[Topic]
    enabled: bool


class AddedWebhook(WebhookOut):
    secret: str


class DeliveryOut(Schema):
    id: str
    event: str
    title: str
    event_count: int
    recipient: str
    state: DeliveryState
    attempts: int
    result: str
    next_attempt: datetime | None = Field(validation_alias="due_at")
    created: datetime


@router.get("/notifications/mail", response=MailChoice)
def get_my_mail(request: ApiRequest) -> dict[str, Any]:
    return {"events": choosing.mail_events(request.auth)}


@router.put("/notifications/mail", response=MailChoice)
def choose_my_mail(request: ApiRequest, body: MailChoice) -> dict[str, Any]:
    choosing.choose_mail(request.auth, body.events)
    return {"events": choosing.mail_events(request.auth)}


@router.post("/notifications/mail/test", response={202: DeliveryOut})
def send_test_mail(request: ApiRequest) -> Status[Delivery]:
    return Status(202, choosing.send_test(request.auth))


@router.get("/notifications/webhooks", response=Listing[WebhookOut], auth=ADMINS)
def list_webhooks(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.webhooks.all(), window)


@router.post("/notifications/webhooks", response={201: AddedWebhook}, auth=ADMINS)
def add_webhook(request: ApiRequest, body: NewWebhook) -> Status[dict[str, Any]]:
    webhook, secret = choosing.add_webhook(request.auth, body)
    return Status(201, WebhookOut.from_orm(webhook).dict() | {"secret": secret})


@router.patch("/notifications/webhooks/{webhook_id}", response=WebhookOut, auth=ADMINS)
def update_webhook(request: ApiRequest, webhook_id: str, body: WebhookChange) -> Webhook:
    webhook = webhook_of(request.auth, webhook_id)
    choosing.change_webhook(request.auth, webhook, body)
    return webhook


@router.delete("/notifications/webhooks/{webhook_id}", response={204: None}, auth=ADMINS)
def remove_webhook(request: ApiRequest, webhook_id: str) -> Status[None]:
    choosing.delete_webhook(request.auth, webhook_of(request.auth, webhook_id))
    return Status(204, None)


@router.post("/notifications/webhooks/{webhook_id}/secret", response=AddedWebhook, auth=ADMINS)
def replace_webhook_secret(request: ApiRequest, webhook_id: str) -> dict[str, Any]:
    webhook = webhook_of(request.auth, webhook_id)
    return WebhookOut.from_orm(webhook).dict() | {"secret": choosing.replace_secret(request.auth, webhook)}


@router.post("/notifications/webhooks/{webhook_id}/test", response={202: DeliveryOut}, auth=ADMINS)
def send_test_webhook(request: ApiRequest, webhook_id: str) -> Status[Delivery]:
    return Status(202, choosing.send_test(request.auth, webhook_of(request.auth, webhook_id)))


@router.get("/notifications/deliveries", response=Listing[DeliveryOut], auth=ADMINS)
def list_deliveries(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(Delivery.log_of(request.auth.org), window)


@router.post("/notifications/deliveries/{delivery_id}/resend", response={202: DeliveryOut}, auth=ADMINS)
def resend_delivery(request: ApiRequest, delivery_id: str) -> Status[Delivery]:
    return Status(202, choosing.send_again(request.auth, delivery_id))

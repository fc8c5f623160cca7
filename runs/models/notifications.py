from datetime import datetime
from typing import Any, ClassVar

from django.db import models
from django.db.models import Q

from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Member, Org


class Topic(models.TextChoices):
    REVIEW_WAITING = "review.waiting", "A review is waiting"
    REVIEW_OVERDUE = "review.overdue", "A review is overdue"
    RUN_ENDED = "run.ended", "A run has ended"
    CAP_NEAR = "cap.near", "A monthly cap is near"
    TRIGGER_FAILED = "trigger.failed", "A trigger could not launch"


class WebhookFormat(models.TextChoices):
    JSON = "json", "JSON, for another system"
    SLACK = "slack", "Chat message, for Slack or a compatible service"


class Webhook(models.Model):
    id = models.CharField(primary_key=True, max_length=20)
    org = models.ForeignKey(Org, models.CASCADE, related_name="webhooks")
    name = models.CharField(max_length=120)
    format = models.CharField(max_length=10, choices=WebhookFormat)
    events = models.JSONField()
    enabled = models.BooleanField(default=True)
    host = models.TextField()
    address = models.TextField(help_text="Encrypted: whoever knows a chat's address can post to it")
    secret = models.TextField(help_text="Encrypted")

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def events_in_words(self) -> str:
        chosen = [label.lower() for value, label in Topic.choices if value in self.events]
        return "Everything" if len(chosen) == len(Topic) else ", ".join(chosen).capitalize()


class OptOut(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="opt_outs")
    event = models.CharField(max_length=20, choices=Topic)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "event"], name="one_opt_out_of_an_event")]


class DeliveryState(models.TextChoices):
    WAITING = "waiting"
    RETRYING = "retrying"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(Job):
    """The outbox: one event, for one member's mail or one webhook."""

    id = models.CharField(primary_key=True, max_length=20)
    org = models.ForeignKey(Org, models.CASCADE, related_name="deliveries", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+", db_index=False)
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="+", db_index=False)
    event = models.CharField(max_length=20)
    title = models.TextField()
    text = models.TextField()
    path = models.TextField(help_text="The page to open")
    data = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)

    carrier = models.ForeignKey("self", models.CASCADE, null=True, related_name="carried", help_text="Its digest")
    event_count = models.PositiveIntegerField(default=1)
    sealed = models.DateTimeField(null=True, help_text="When its content was fixed, just before the first attempt")
    state = models.CharField(max_length=10, choices=DeliveryState, default=DeliveryState.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    result = models.TextField(blank=True)

    objects: ClassVar[models.Manager["Delivery"]] = models.Manager()

    class Meta(Job.Meta):
        indexes = [
            *Job.Meta.indexes,
            models.Index(fields=["org", "-created"], condition=Q(carrier=None), name="deliveries_newest_first"),
            models.Index(fields=["member", "carrier", "sealed"], name="deliveries_to_a_member"),
            models.Index(fields=["webhook", "carrier", "sealed"], name="deliveries_to_a_webhook"),
        ]

    @classmethod
    def log_of(cls, org: Org) -> models.QuerySet["Delivery"]:
        return org.deliveries.filter(carrier=None).select_related("member__user", "webhook").order_by("-created")

    @property
    def recipient(self) -> str:
        return self.member.user.email if self.member else str(self.webhook)

    def row(self) -> models.QuerySet["Delivery"]:
        return Delivery.objects.filter(pk=self.pk)

    @property
    def outer_pk(self) -> tuple[type[models.Model], Any]:
        return (Member, self.member_id) if self.member_id else (Webhook, self.webhook_id)

    @classmethod
    def lock(cls, pk: Any) -> None:
        """A digest takes over other deliveries, so every commit locks the recipient first."""
        model, recipient = pk
        list(model.objects.filter(pk=recipient).select_for_update(no_key=True).values_list("pk"))

    def advance(self, lease: Lease) -> datetime | None:
        from runs.notifications.delivering import deliver

        return deliver(self, lease)

    def give_up(self, reason: str) -> None:
        self.row().update(state=DeliveryState.FAILED, result=reason)

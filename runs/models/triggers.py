from datetime import datetime
from typing import ClassVar

from django.db import models
from django.urls import reverse

from runs.models.runs import Run
from runs.triggers.schedules import Schedule
from studio.core.cases.models import Case
from studio.core.fields import ArgumentsField
from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org, User


class TriggerKind(models.TextChoices):
    SCHEDULE = "schedule", "On a schedule"
    DOCUMENT = "document", "When a document arrives"
    WEBHOOK = "webhook", "When another system calls"


class Trigger(Job):
    """Launches a case by itself. As a job, a schedule comes due at its next slot."""

    id = models.CharField(primary_key=True, max_length=20)
    org = models.ForeignKey(Org, models.CASCADE, related_name="triggers")
    case = models.ForeignKey(Case, models.CASCADE, related_name="triggers")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", help_text="Whoever saved it last")
    name = models.CharField(max_length=120)
    kind = models.CharField(max_length=10, choices=TriggerKind)
    enabled = models.BooleanField(default=True)
    inputs = ArgumentsField(default=dict)
    problem = models.TextField(blank=True, help_text="Why it last launched nothing, until it launches again")

    cron = models.CharField(max_length=200, blank=True)
    time_zone = models.CharField(max_length=64, blank=True)
    allow_overlap = models.BooleanField(default=False)
    next_slot = models.DateTimeField(null=True)

    tag = models.CharField(max_length=50, blank=True)
    document_input = models.CharField(max_length=60, blank=True)
    last_old_tag = models.BigIntegerField(default=0, help_text="Tags up to this id were given before it listened")

    secret = models.TextField(blank=True, help_text="Encrypted")

    objects: ClassVar[models.Manager["Trigger"]] = models.Manager()

    class Meta(Job.Meta):
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("trigger", args=[self.pk])

    def row(self) -> models.QuerySet["Trigger"]:
        return Trigger.objects.filter(pk=self.pk)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.cron, self.time_zone)

    @property
    def in_words(self) -> str:
        if self.kind == TriggerKind.SCHEDULE:
            return self.schedule.in_words
        return f"When a document tagged “{self.tag}” arrives" if self.tag else TriggerKind.WEBHOOK.label

    @property
    def next_times(self) -> list[datetime]:
        return self.schedule.starting_at(self.next_slot, 5) if self.next_slot else []

    @property
    def webhook_path(self) -> str | None:
        return reverse("trigger_hook", args=[self.pk]) if self.kind == TriggerKind.WEBHOOK else None

    def advance(self, lease: Lease) -> datetime | None:
        from runs.triggers.causes import slot_came

        return lease.commit(lambda: slot_came(self))

    def give_up(self, reason: str) -> None:
        from runs.triggers.causes import report_problem

        self.row().update(enabled=False, next_slot=None)
        report_problem(self, f"It was paused. {reason}")


class FiringOutcome(models.TextChoices):
    PENDING = "pending"
    LAUNCHED = "launched"
    SKIPPED = "skipped"
    FAILED = "failed"


class Firing(Job):
    """One slot, message or document. It is recorded first and launched as a job, so that a crash loses nothing."""

    id = models.CharField(primary_key=True, max_length=20)
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="firings", db_index=False)
    key = models.CharField(max_length=220, help_text="The slot, message or document that it stands for")
    cause = models.TextField()
    inputs = ArgumentsField(default=dict, help_text="What the cause brought")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Who asked for it by hand")
    outcome = models.CharField(max_length=10, choices=FiringOutcome, default=FiringOutcome.PENDING)
    detail = models.TextField(blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager["Firing"]] = models.Manager()

    class Meta(Job.Meta):
        ordering = ["-created"]
        indexes = [*Job.Meta.indexes, models.Index(fields=["trigger", "-created"], name="firings_newest_first")]
        constraints = [models.UniqueConstraint(fields=["trigger", "key"], name="one_firing_for_a_cause")]

    def row(self) -> models.QuerySet["Firing"]:
        return Firing.objects.filter(pk=self.pk)

    def advance(self, lease: Lease) -> None:
        from runs.triggers.firing import fire

        fire(self, lease)

    def give_up(self, reason: str) -> None:
        from runs.triggers.firing import record_failure

        record_failure(self, reason)

"""Totals by day, so that reports cost the same however many runs there are, and outlive them."""

from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from studio.core.cases.models import Case
from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org

TALLY_EVERY = timedelta(seconds=30)


class DailySpend(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="daily_spend", db_index=False)
    day = models.DateField()
    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="+")
    model = models.CharField(max_length=200)
    calls = models.BigIntegerField(default=0)
    nano = models.BigIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["org", "day"], name="spend_by_day")]


class DailyWork(models.Model):
    """The rows of the matches that began on a day, by who settled them."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="daily_work", db_index=False)
    day = models.DateField()
    rules = models.BigIntegerField(default=0)
    model = models.BigIntegerField(default=0)
    people = models.BigIntegerField(default=0)
    open = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "day"], name="one_day_of_work")]


class Tally(Job):
    """The only writer of an organization's daily totals."""

    org = models.OneToOneField(Org, models.CASCADE, primary_key=True, related_name="+")

    def advance(self, lease: Lease) -> datetime:
        from runs.spend.tallying import tally

        return timezone.now() + (timedelta() if tally(self.org_id, lease) else TALLY_EVERY)

    def give_up(self, reason: str) -> None:
        Tally.objects.filter(pk=self.pk).update(due_at=timezone.now() + timedelta(hours=1))


def start_tally(instance: Org, created: bool, **signal: Any) -> None:
    if created:
        Tally.objects.create(org=instance, due_at=timezone.now() + TALLY_EVERY)

from datetime import datetime, timedelta
from typing import ClassVar

from django.db import models
from django.utils import timezone

from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org


class Installation(models.Model):
    """One row, by which a starting process tells whether it has the same secret key and files as the others."""

    secret_key_fingerprint = models.CharField(max_length=64)
    marker = models.CharField(max_length=100, help_text="The name of a stored file that only this installation has")


class KeyProof(models.Model):
    """A word encrypted with a key that some process writes with. Rotation moves it along with the real secrets."""

    token = models.TextField()


class Retention(Job):
    """How many days an organization keeps things. No number keeps them for good. As a job, it comes due daily."""

    org = models.OneToOneField(Org, models.CASCADE, related_name="retention")
    run_days = models.PositiveIntegerField(null=True)
    document_days = models.PositiveIntegerField(null=True)

    objects: ClassVar[models.Manager["Retention"]] = models.Manager()

    def advance(self, lease: Lease) -> datetime | None:
        from studio.ops.retention.removing import apply_retention

        return apply_retention(self, lease)

    def give_up(self, reason: str) -> None:
        """What it missed, it finds tomorrow."""
        Retention.objects.filter(pk=self.pk).update(due_at=timezone.now() + timedelta(days=1))


class Leftover(models.Model):
    """A folder of stored files whose run or document has been removed. It is noted in the same transaction."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="+")
    folder = models.CharField(max_length=100)

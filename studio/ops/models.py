from django.db import models

from studio.core.orgs.models import Org


class Installation(models.Model):
    """One row, by which a starting process tells whether it has the same secret key and files as the others."""

    secret_key_fingerprint = models.CharField(max_length=64)
    marker = models.CharField(max_length=100, help_text="The name of a stored file that only this installation has")


class KeyProof(models.Model):
    """A word encrypted with a key that some process writes with. Rotation moves it along with the real secrets."""

    token = models.TextField()


class Retention(models.Model):
    """How many days an organization keeps things. No row, or no number, keeps them for good."""

    org = models.OneToOneField(Org, models.CASCADE, related_name="retention")
    run_days = models.PositiveIntegerField(null=True)
    document_days = models.PositiveIntegerField(null=True)
    applied = models.DateTimeField(null=True)

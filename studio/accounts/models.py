import secrets
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from studio.core.orgs.models import Member, Org, Role
from studio.core.orgs.models.members import digest

LINK_LIFETIME = timedelta(days=7)


def link_expiry() -> datetime:
    return timezone.now() + LINK_LIFETIME


class OneTimeLink(models.Model):
    """Only the token's hash is kept. Using the link deletes the row."""

    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField(default=link_expiry)

    class Meta:
        abstract = True

    @property
    def expired(self) -> bool:
        return self.expires <= timezone.now()

    def issue(self) -> str:
        token = secrets.token_urlsafe(32)
        self.digest = digest(token)
        self.save()
        return token


def opened_by(token: str) -> models.Q:
    return models.Q(digest=digest(token), expires__gt=timezone.now())


class SetupLink(OneTimeLink):
    """Creates the first admin and organization."""


class Invitation(OneTimeLink):
    org = models.ForeignKey(Org, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.CharField(max_length=10, choices=Role)
    # Empty when the operator invited. The inviter saw the link, so it does not outlast their membership.
    invited_by = models.ForeignKey(Member, models.CASCADE, null=True, related_name="invitations")

    class Meta:
        ordering = ["email"]
        constraints = [models.UniqueConstraint(fields=["org", "email"], name="one_invitation_to_an_address")]


class ApiUsage(models.Model):
    """A member's requests in the latest minute, over all processes."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    minute = models.BigIntegerField(default=0)
    requests = models.PositiveIntegerField(default=0)

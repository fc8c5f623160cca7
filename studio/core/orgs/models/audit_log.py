from typing import Any, NoReturn

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from studio.core.orgs.models.members import Member
from studio.core.orgs.models.orgs import Org


def _refuse_change(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("The audit log is append-only.")


class AppendOnly(models.QuerySet["AuditEntry"]):
    update = delete = _refuse_change


class AuditEntry(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="audit_entries")
    at = models.DateTimeField(auto_now_add=True)
    # Text, so that the record outlives the member.
    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=60)
    subject = models.TextField()
    detail = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    objects = AppendOnly.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["org", "-id"], name="audit_newest_first")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse_change()
        super().save(*args, **kwargs)

    delete = _refuse_change

    @property
    def in_words(self) -> str:
        said = self.action.replace("org.", "organization.").replace(".", " ").replace("_", " ")
        return said.capitalize().replace("Mcp", "MCP")


def audit(member: Member, action: str, subject: object, **detail: Any) -> None:
    """Call it inside the transaction of the change. Actions read `noun.verb`, such as `case.published`."""
    AuditEntry.objects.create(
        org_id=member.org_id, actor=member.user.email, action=action, subject=str(subject), detail=detail
    )

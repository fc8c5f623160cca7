from typing import Any, NoReturn

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models, transaction

from studio.core.orgs.models.members import Member
from studio.core.orgs.models.orgs import Org
from studio.core.word_search import Word, words_in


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
        with transaction.atomic(savepoint=False):
            super().save(*args, **kwargs)
            words = words_in(" ".join(_texts([self.actor, self.in_words, self.action, self.subject, self.detail])))
            AuditWord.objects.bulk_create(AuditWord.rows_for(self, words))

    delete = _refuse_change

    @property
    def in_words(self) -> str:
        said = self.action.replace("org.", "organization.").replace(".", " ").replace("_", " ")
        return said.capitalize().replace("Mcp", "MCP")


class AuditWord(Word):
    link = "entry"

    org = models.ForeignKey(Org, models.CASCADE, related_name="+", db_index=False)
    entry = models.ForeignKey(AuditEntry, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["org", "shared", "word", "entry"], name="entries_with_a_word"),
            models.Index(fields=["entry", "word"], name="words_of_an_entry"),
        ]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _texts(list(value.items()))
    return [text for each in value for text in _texts(each)] if isinstance(value, list | tuple) else [str(value)]


def audit(member: Member, action: str, subject: object, **detail: Any) -> None:
    """Call it inside the transaction of the change. Actions read `noun.verb`, such as `case.published`."""
    AuditEntry.objects.create(
        org_id=member.org_id, actor=member.user.email, action=action, subject=str(subject), detail=detail
    )

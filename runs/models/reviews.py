from django.db import models
from django.db.models import Q

from runs.models.evidence import Match
from runs.models.runs import Run
from runs.models.steps import Step
from studio.core.fields import ArgumentsField, OrderedJSONField
from studio.core.orgs.models import Org, User


class Review(models.Model):
    """A question that a paused run puts to a person."""

    class Kind(models.TextChoices):
        QUESTION = "question"
        APPROVAL = "approval"
        FORM = "form"
        ESCALATION = "escalation"
        UNKNOWN_OUTCOME = "unknown_outcome"
        EXCEPTIONS = "exceptions"

    class Status(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        WITHDRAWN = "withdrawn"

    id = models.CharField(primary_key=True, max_length=20)
    org = models.ForeignKey(Org, models.CASCADE, related_name="reviews", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="reviews")
    step = models.ForeignKey(Step, models.CASCADE, related_name="reviews")
    match = models.ForeignKey(Match, models.CASCADE, null=True, related_name="reviews")
    kind = models.CharField(max_length=20, choices=Kind)
    question = models.TextField()
    options = OrderedJSONField(default=list)
    effect = models.TextField(blank=True, help_text="What approving does, such as “Write 12 rows to findings”")
    preview = OrderedJSONField(default=list, help_text="The first rows that it would write")
    arguments = ArgumentsField(null=True, help_text="As proposed")
    schema = OrderedJSONField(null=True, help_text="The JSON schema of the arguments, or of a form's fields")
    created = models.DateTimeField(auto_now_add=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    decision = models.CharField(max_length=10, blank=True)
    text = models.TextField(blank=True)
    decided_arguments = ArgumentsField(null=True)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided = models.DateTimeField(null=True)
    self_approved = models.BooleanField(default=False, help_text="By the launcher, as nobody else could")

    class Meta:
        ordering = ["created", "id"]
        indexes = [models.Index(fields=["org", "status", "created"], name="reviews_oldest_first")]
        constraints = [models.UniqueConstraint(fields=["run"], condition=Q(status="open"), name="one_open_review")]

    def __str__(self) -> str:
        return self.id

from typing import Any, ClassVar

from django.db import models
from django.db.models import Q

from runs.models.evidence import Match
from runs.models.runs import Run
from runs.models.steps import Step
from studio.core.fields import ArgumentsField, OrderedJSONField
from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Member, Org, User

REAL = Q(trial=False)
DECIDED_AS = {
    "answer": "answered",
    "approve": "approved it",
    "reject": "rejected it",
    "resume": "gave new instructions",
    "happened": "confirmed that it took effect",
    "retry": "had it sent again",
    "skip": "skipped it",
}


def _queue(*fields: str, name: str) -> models.Index:
    return models.Index(fields=["org", "status", *fields, "created", "id"], condition=REAL, name=name)


class ReviewKind(models.TextChoices):
    QUESTION = "question"
    APPROVAL = "approval"
    FORM = "form"
    ESCALATION = "escalation"
    UNKNOWN_OUTCOME = "unknown_outcome", "Unknown outcome"
    EXCEPTIONS = "exceptions"


class ReviewStatus(models.TextChoices):
    OPEN = "open"
    DECIDED = "decided"
    WITHDRAWN = "withdrawn"


class Review(Job):
    """A question that a paused run puts to a person. As a job, it comes due at its deadline."""

    Kind = ReviewKind

    Status = ReviewStatus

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
    trial = models.BooleanField(default=False, help_text="As its run is, so that the queue needs no join")

    assignee = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+", db_index=False)
    deadline = models.DateTimeField(null=True)
    when_overdue = models.CharField(max_length=10, blank=True)
    overdue = models.BooleanField(default=False)

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    decision = models.CharField(max_length=10, blank=True)
    text = models.TextField(blank=True)
    decided_arguments = ArgumentsField(null=True)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided = models.DateTimeField(null=True)
    self_approved = models.BooleanField(default=False, help_text="By the launcher, as nobody else could")

    objects: ClassVar[models.Manager["Review"]] = models.Manager()

    class Meta(Job.Meta):
        ordering = ["created", "id"]
        indexes = [
            *Job.Meta.indexes,
            _queue(name="reviews_oldest_first"),
            _queue("kind", name="reviews_of_a_kind"),
            _queue("overdue", name="reviews_overdue"),
            _queue("assignee", name="reviews_assigned"),
            _queue("assignee", "kind", name="reviews_assigned_of_a_kind"),
            _queue("assignee", "overdue", name="reviews_assigned_and_overdue"),
            models.Index(fields=["org", "status", "-decided"], condition=REAL, name="reviews_last_decided"),
        ]
        constraints = [models.UniqueConstraint(fields=["run"], condition=Q(status="open"), name="one_open_review")]

    def __str__(self) -> str:
        return self.id

    @property
    def is_open(self) -> bool:
        return self.status == Review.Status.OPEN

    @property
    def decider(self) -> str:
        return str(self.decided_by or "The deadline")

    @property
    def outcome(self) -> str:
        if self.status != Review.Status.DECIDED:
            return "Waiting for a decision." if self.is_open else "Withdrawn, as its run ended."
        return f"{self.decider} {DECIDED_AS.get(self.decision, self.decision)}."

    def row(self) -> models.QuerySet["Review"]:
        return Review.objects.filter(pk=self.pk)

    @property
    def outer_pk(self) -> str:
        return self.run.root_id

    @classmethod
    def lock(cls, pk: Any) -> None:
        """A review changes its run's tree, so the outer job is that tree's root."""
        Run.lock(pk)

    def advance(self, lease: Lease) -> None:
        from runs.reviews.deadlines import became_overdue

        lease.commit(lambda: became_overdue(self))

    def give_up(self, reason: str) -> None:
        self.row().filter(status=Review.Status.OPEN).update(overdue=True)


class Comment(models.Model):
    """What people say to each other about a review. No model sees it."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

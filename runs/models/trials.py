from datetime import datetime
from functools import partial
from typing import ClassVar

from django.db import models, transaction
from django.urls import reverse

from runs.models.runs import Run
from studio.core.cases.models import Case, Revision
from studio.core.fields import ArgumentsField, OrderedJSONField
from studio.core.jobs.dispatch import wake
from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import User

CHECKS = {
    "status": "status",
    "max_cost_usd": "cost",
    "exception_count": "exceptions",
    "max_corrections": "corrections",
    "answer_contains": "answer",
    "answer": "answer",
    "writes": "writes",
    "verdicts": "verdicts",
}


class Turn(models.Model):
    """A model call that a person answers."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="turns", db_index=False)
    step_number = models.PositiveIntegerField()
    view = OrderedJSONField()
    segments = OrderedJSONField()
    reply_cap = models.PositiveIntegerField()
    reply = OrderedJSONField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "step_number"], name="one_turn_for_a_step")]

    @property
    def wants_summary(self) -> bool:
        return "system_prompt" not in self.segments


class Mark(models.Model):
    """What a trial must remember across its tree: a key that it would have written, or a recording that it used."""

    root = models.ForeignKey(Run, models.CASCADE, related_name="marks", db_index=False)
    key = models.CharField(max_length=64)
    gap = models.TextField(blank=True, help_text="Says what had no recording")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["root", "key"], name="marks_of_a_trial")]


class Example(models.Model):
    """A finished run's inputs, outside results and decisions, with what a case should make of them."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="examples")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="examples")
    name = models.CharField(max_length=120)
    inputs = OrderedJSONField()
    decisions = ArgumentsField(help_text="What people decided at each pause")
    exceptions = OrderedJSONField(help_text="Each exception's description, with people's verdict on it")
    expected = OrderedJSONField()
    version = models.PositiveIntegerField(default=1, help_text="Rises when the expectations change")
    kept_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run"], name="one_example_of_a_run")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("example", args=[self.case.slug, self.pk])

    @property
    def checks(self) -> list[str]:
        return list(dict.fromkeys(CHECKS[name] for name in self.expected if name in CHECKS))


class Recording(models.Model):
    """What one call of a tool answered."""

    example = models.ForeignKey(Example, models.CASCADE, related_name="recordings", db_index=False)
    key = models.CharField(max_length=64)
    tool = models.CharField(max_length=100)
    arguments = ArgumentsField()
    success = models.BooleanField()
    result = OrderedJSONField()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["example", "key"], name="recordings_of_a_call")]


class RehearsalStatus(models.TextChoices):
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    BUDGET_EXCEEDED = "budget_exceeded"
    CANCELLED = "cancelled"


class Rehearsal(Job):
    """A draft and the published revision, each run over a case's examples."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="rehearsals")
    content = OrderedJSONField(help_text="The draft as it was")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    connection = models.CharField(max_length=60, blank=True, help_text="Stands in for each of the draft's models")
    digest = models.CharField(max_length=64, help_text="Of the draft and the examples' versions")
    budget_nano = models.BigIntegerField()
    status = models.CharField(max_length=20, choices=RehearsalStatus, default=RehearsalStatus.RUNNING)
    started_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager["Rehearsal"]] = models.Manager()

    class Meta(Job.Meta):
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Rehearsal {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("rehearsal", args=[self.case.slug, self.pk])

    @property
    def is_live(self) -> bool:
        return self.status == RehearsalStatus.RUNNING

    def row(self) -> models.QuerySet["Rehearsal"]:
        return Rehearsal.objects.filter(pk=self.pk)

    @classmethod
    def nudge(cls, run: Run) -> None:
        """A run has paused or ended. After the commit, because a rehearsal is locked before its runs."""
        if run.trial:
            for pk in Take.objects.filter(run=run.root_id).values_list("rehearsal", flat=True):
                transaction.on_commit(partial(wake, cls, pk))

    def advance(self, lease: Lease) -> datetime | None:
        from runs.trials.rehearsing import advance_rehearsal

        return advance_rehearsal(self, lease)

    def give_up(self, reason: str) -> None:
        from runs.trials.rehearsing import stop

        stop(self, reason)


class Take(models.Model):
    """One example, run by one side of a rehearsal."""

    rehearsal = models.ForeignKey(Rehearsal, models.CASCADE, related_name="takes")
    example = models.ForeignKey(Example, models.SET_NULL, null=True, related_name="takes")
    position = models.PositiveIntegerField(help_text="Shared by the two takes of an example")
    name = models.CharField(max_length=120)
    expected = OrderedJSONField()
    of_draft = models.BooleanField()
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="take")
    result = OrderedJSONField(null=True)

    class Meta:
        ordering = ["id"]

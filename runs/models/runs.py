from datetime import datetime
from typing import ClassVar

from django.db import models
from django.db.models import Q, QuerySet

from studio.core.cases.models import Case, Revision
from studio.core.fields import OrderedJSONField
from studio.core.jobs.lease import Lease
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org, User


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    MAX_ITERATIONS = "max_iterations", "Out of steps"
    TIMEOUT = "timeout", "Out of time"
    BUDGET_EXCEEDED = "budget_exceeded", "At its cap"
    STUCK = "stuck"
    CONTEXT_OVERFLOW = "context_overflow", "Prompt too large"


LIVE = (Status.QUEUED, Status.RUNNING, Status.PAUSED)


def _launched_runs(*fields: str, name: str) -> models.Index:
    """With `parent`, always null here, SQLite counts in the index alone."""
    return models.Index(fields=["org", *fields, "-created", "parent"], condition=Q(parent=None), name=name)


class Run(Job):
    """One execution of frozen content. A launched run and the runs under it form a tree."""

    id = models.CharField(primary_key=True, max_length=20)
    org = models.ForeignKey(Org, models.CASCADE, related_name="runs", db_index=False)
    title = models.CharField(max_length=200)
    # Its inputs in a few words, which tell it from the case's other runs in a list.
    given = models.CharField(max_length=200, default="")
    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="runs")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    launched_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    previous = models.ForeignKey("self", models.SET_NULL, null=True, related_name="continuations")
    trial = models.BooleanField(default=False)
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    root_id = models.CharField(max_length=20)
    path = models.TextField(help_text="The ids from the root down to this run, joined by slashes")
    parent_step = models.PositiveIntegerField(null=True, help_text="The number of the parent's step that started it")
    position = models.PositiveIntegerField(default=0, help_text="Its place among the children of that step")

    plan = OrderedJSONField()
    caps = OrderedJSONField()
    state = OrderedJSONField(default=dict)

    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    stop_reason = models.TextField(blank=True)
    waits_for_budget = models.BooleanField(default=False)
    answer = OrderedJSONField(null=True)
    summary = models.TextField(blank=True)
    confidence = models.FloatField(null=True)
    partial_output = models.BooleanField(default=False)
    outputs = OrderedJSONField(default=dict)

    iterations = models.PositiveIntegerField(default=0)
    active_ms = models.BigIntegerField(default=0)
    # These five include the runs below. The first cost is at the run's own prices, the second at the real ones.
    llm_calls = models.PositiveIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost_nano = models.BigIntegerField(default=0)
    charged_nano = models.BigIntegerField(default=0)

    created = models.DateTimeField(auto_now_add=True)
    ended = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager["Run"]] = models.Manager()

    class Meta(Job.Meta):
        indexes = [
            *Job.Meta.indexes,
            _launched_runs(name="runs_newest_first"),
            _launched_runs("status", name="runs_of_a_status"),
            _launched_runs("case", name="runs_of_a_case"),
            _launched_runs("case", "status", name="runs_of_a_case_and_status"),
            _launched_runs("launched_by", name="runs_of_a_person"),
            _launched_runs("trial", name="runs_real_or_trial"),
            # So small that PostgreSQL counts a common status in it, rather than in the table.
            models.Index(fields=["org", "status"], condition=Q(parent=None) & ~Q(status__in=LIVE), name="runs_ended"),
            models.Index(fields=["root_id", "path", "id"], name="runs_of_a_tree"),
            models.Index(fields=["org", "created"], condition=Q(waits_for_budget=True), name="runs_awaiting_budget"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["org", "idempotency_key"], condition=~Q(idempotency_key=""), name="one_run_for_a_key"
            ),
            models.UniqueConstraint(fields=["parent", "parent_step", "position"], name="one_child_for_an_item"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def lineage(self) -> list[str]:
        return self.path.split("/")

    @property
    def outer_pk(self) -> str | None:
        return self.root_id if self.parent_id else None

    def row(self) -> QuerySet["Run"]:
        return Run.objects.filter(pk=self.pk)

    def subtree(self) -> QuerySet["Run"]:
        return Run.objects.filter(root_id=self.root_id, path__startswith=self.path)

    def lock_tree(self) -> None:
        """Whatever changes a tree takes its root first, so that no two changes can deadlock."""
        Run.lock(self.root_id)

    def advance(self, lease: Lease) -> datetime | None:
        from runs.engine.advance import advance_run

        return advance_run(self, lease)

    def give_up(self, reason: str) -> None:
        from runs.engine.endings import end

        end(self, Status.FAILED, reason)

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from documents.models import Reading
from studio.core.ids import new_id
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org, User
from tables.columns import Column
from tables.encoding import shown

if TYPE_CHECKING:
    from studio.core.jobs.lease import Lease


class Table(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="tables")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    columns = models.JSONField()
    key = models.JSONField(default=list)
    # Raised by each change to the columns or the key, and by each change of any kind.
    layout = models.PositiveIntegerField(default=1)
    version = models.PositiveBigIntegerField(default=0)
    last_number = models.PositiveBigIntegerField(default=0)
    last_column = models.PositiveIntegerField(default=0)
    # How many rows each block of row numbers holds: this finds a deep page without counting up to it.
    blocks = models.JSONField(default=dict)
    updated = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_table_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.name])

    @property
    def row_count(self) -> int:
        return sum(self.blocks.values())

    @property
    def fields(self) -> dict[str, Column]:
        return {column["name"]: Column.model_construct(**column) for column in self.columns}

    @property
    def key_fields(self) -> list[Column]:
        fields = self.fields
        return [fields[name] for name in self.key]


class Change(Job):
    """One write, however many rows it touches. As a job it tidies up after a large one."""

    class State(models.TextChoices):
        STAGING = "staging"
        DISCARDED = "discarded"
        # Visible, while the revisions that it replaced are still being moved to the history.
        SETTLING = "settling"
        DONE = "done"

    # A deleted table's changes outlive it until their rows are swept away.
    table = models.ForeignKey(Table, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="changes")
    state = models.CharField(max_length=10, choices=State, default=State.STAGING)
    operation = models.CharField(max_length=10)
    note = models.TextField(blank=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    run_id = models.CharField(max_length=40, blank=True)
    at = models.DateTimeField(default=timezone.now)
    # While staging, the table's version when it began; afterwards, the version that it made.
    version = models.PositiveBigIntegerField()
    columns = models.JSONField(default=list)
    token = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    staged = models.PositiveIntegerField(default=0)
    blocks = models.JSONField(default=dict)
    inserted = models.PositiveIntegerField(default=0)
    updated = models.PositiveIntegerField(default=0)
    deleted = models.PositiveIntegerField(default=0)

    class Meta(Job.Meta):
        indexes = [
            *Job.Meta.indexes,
            models.Index(fields=["table", "state"], name="change_by_state"),
            models.Index(fields=["table", "version"], name="change_by_version"),
        ]

    @property
    def size(self) -> int:
        return self.inserted + self.updated + self.deleted

    @property
    def summary(self) -> str:
        return self.note or {"upsert": "Insert or update"}.get(self.operation, self.operation.capitalize())

    @property
    def author(self) -> str:
        return f"run {self.run_id}" if self.run_id else str(self.user or "a former member")

    def advance(self, lease: "Lease") -> datetime | None:
        from tables.upkeep import tidy

        return tidy(self, lease)

    def give_up(self, reason: str) -> None:
        """Readers are right without the tidying, so there is nothing to report."""


HIDDEN = (Change.State.STAGING, Change.State.DISCARDED)


class Revision(models.Model):
    """A row as one change left it. Foreign keys are unchecked, because checking would double a bulk load."""

    table = models.ForeignKey(Table, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    change = models.ForeignKey(Change, models.DO_NOTHING, db_constraint=False, related_name="+")
    number = models.BigIntegerField()
    revision = models.IntegerField()
    key = models.TextField(null=True)  # noqa: DJ001
    # {column id: stored value}; null once the row is deleted.
    data = models.JSONField(null=True)

    class Meta:
        abstract = True

    def values(self, columns: Sequence[Column]) -> dict[str, Any]:
        return {column.name: shown((self.data or {}).get(column.id), column) for column in columns}


class Row(Revision):
    """Holds staged and just-replaced revisions too: read through `tables.storage.live`."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["table", "number", "change"], name="row_by_number"),
            models.UniqueConstraint(fields=["key", "change"], condition=models.Q(key__isnull=False), name="row_by_key"),
        ]


class PastRow(Revision):
    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "number", "revision"], name="past_row_by_number")]


def new_import_id() -> str:
    return new_id("imp")


class ImportStatus(models.TextChoices):
    IMPORTING = "importing"
    COMPLETED = "completed"
    FAILED = "failed"


class Import(Job):
    Status = ImportStatus

    id = models.CharField(primary_key=True, max_length=20, default=new_import_id, editable=False)
    table = models.ForeignKey(Table, models.CASCADE, related_name="imports")
    reading = models.ForeignKey(Reading, models.SET_NULL, null=True, related_name="+")
    document_name = models.CharField(max_length=200)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    operation = models.CharField(max_length=10)
    mapping = models.JSONField()
    skip_rejected = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status, default=Status.IMPORTING)
    error = models.TextField(blank=True)
    inserted = models.PositiveIntegerField(default=0)
    updated = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)
    # The first few faults, and the name in storage of a file with every rejected row.
    faults = models.JSONField(default=list)
    report = models.CharField(max_length=200, blank=True)

    class Meta(Job.Meta):
        ordering = ["-created"]
        indexes = [*Job.Meta.indexes, models.Index(fields=["table", "-created"], name="imports_newest_first")]

    def get_absolute_url(self) -> str:
        return reverse("table_import", args=[self.table.name, self.pk])

    def advance(self, lease: "Lease") -> None:
        from tables.imports import carry_out

        if self.status == self.Status.IMPORTING:
            carry_out(self, lease)

    def give_up(self, reason: str) -> None:
        Import.objects.filter(pk=self.pk, status=self.Status.IMPORTING).update(status=self.Status.FAILED, error=reason)

from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from django.db import connection, models

from studio.core.statements import select

if TYPE_CHECKING:
    from studio.core.jobs.lease import Lease


class Job(models.Model):
    """Work that the database owes. It is owed while `due_at` is set or a lease has lapsed."""

    due_at = models.DateTimeField(null=True, editable=False)
    lease_until = models.DateTimeField(null=True, editable=False)
    epoch = models.PositiveIntegerField(default=0, editable=False)
    crashes = models.PositiveSmallIntegerField(default=0, editable=False)

    objects: ClassVar[models.Manager[Any]]

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="%(class)s_due"),
            models.Index(fields=["lease_until"], condition=models.Q(lease_until__isnull=False), name="%(class)s_held"),
        ]

    @classmethod
    def lock(cls, pk: Any) -> None:
        """Call it in a transaction. On SQLite that is the only writer already."""
        if connection.vendor == "postgresql":
            row = f"SELECT 1 FROM {cls._meta.db_table} WHERE {cls._meta.pk.column} = %s FOR NO KEY UPDATE"
            select(row, [pk], for_locks=True)

    @property
    def outer_pk(self) -> Any:
        """The job, if any, whose row every commit locks before this one's."""
        return None

    def advance(self, lease: "Lease") -> datetime | None:
        """Do what can be done now, writing only through `lease.commit`. Returns when to come back, if at all."""
        raise NotImplementedError

    def give_up(self, reason: str) -> None:
        """Mark the job as failed. Called inside a commit, after repeated crashes."""
        raise NotImplementedError

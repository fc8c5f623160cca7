"""What a large write leaves to be done later, a short transaction at a time."""

import functools
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from studio.core.jobs.dispatch import wake
from studio.core.jobs.lease import Lease
from tables.models import Change, PastRow, Row, Table
from tables.storage import BATCH, batches, retire

ABANDONED_AFTER = timedelta(hours=1)


def expiry() -> datetime:
    return timezone.now() + ABANDONED_AFTER


def tidy(change: Change, lease: Lease) -> datetime | None:
    this = Change.objects.filter(pk=change.pk)
    idle = this.filter(state=Change.State.STAGING, at__lte=timezone.now() - ABANDONED_AFTER)
    lease.commit(lambda: idle.update(state=Change.State.DISCARDED, token=None))
    change.refresh_from_db()
    if change.state == Change.State.STAGING:
        return change.at + ABANDONED_AFTER
    if change.state == Change.State.SETTLING:
        replacing = Row.objects.filter(change=change, revision__gt=1).values_list("number", flat=True)
        for numbers in batches(sorted(replacing)):
            lease.commit(functools.partial(_retire, change.table_id, list(numbers)))
        lease.commit(lambda: this.filter(state=Change.State.SETTLING).update(state=Change.State.DONE))
    elif change.state == Change.State.DISCARDED:
        while lease.commit(lambda: _sweep(change)):
            pass
        lease.commit(this.delete)
    return None


def discard(changes: QuerySet[Change]) -> None:
    """Hides these changes for good, and has their rows swept away."""
    for pk in list(changes.values_list("pk", flat=True)):
        if changes.filter(pk=pk).update(state=Change.State.DISCARDED, token=None):
            wake(Change, pk)


def _retire(table_id: int, numbers: list[int]) -> None:
    for table in Table.objects.select_for_update(no_key=True).filter(pk=table_id):
        retire(table, numbers)


def _sweep(change: Change) -> int:
    swept = 0
    for model in (Row, PastRow):
        some: Any = model.objects.filter(change=change).values("pk")[: 4 * BATCH]
        swept += model.objects.filter(pk__in=some).delete()[0]
    return swept

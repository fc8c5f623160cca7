"""The daily removal: rows first, in short transactions, and then their files."""

import contextlib
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError, QuerySet, RestrictedError
from django.utils import timezone

from runs.models import Run
from studio.core.jobs.lease import Lease
from studio.core.orgs.models import AuditEntry
from studio.ops import locks
from studio.ops.files import remove_folder
from studio.ops.models import Leftover, Retention
from studio.ops.retention.choosing import (
    expired_notices,
    expired_runs,
    firings_without_runs,
    named_documents,
    named_since,
    old_documents,
)

BATCH = 25


def apply_retention(retention: Retention, lease: Lease) -> datetime | None:
    runs = list(expired_runs(retention).values_list("pk", flat=True))
    _in_batches(lease, runs, partial(_remove_runs, retention))
    notices = expired_notices(retention)
    _in_batches(lease, list(notices.values_list("pk", flat=True)), lambda ids: notices.filter(pk__in=ids).delete())
    lease.commit(lambda: firings_without_runs(retention).update(inputs={}))
    # A launch in progress is dated a little before it can be seen.
    began = timezone.now() - timedelta(minutes=1)
    if documents := set(old_documents(retention).values_list("pk", flat=True)):
        unused = sorted(documents - named_documents(retention.org_id))
        _in_batches(lease, unused, partial(_remove_documents, retention, began))
    if not _remove_files(retention.org_id):
        return timezone.now() + timedelta(minutes=15)
    return timezone.now() + timedelta(days=1) if retention.run_days or retention.document_days else None


def _in_batches(lease: Lease, ids: Sequence[str], remove: Callable[[Sequence[str]], object]) -> None:
    for start in range(0, len(ids), BATCH):
        lease.commit(partial(remove, ids[start : start + BATCH]))


def _remove_runs(retention: Retention, ids: Sequence[str]) -> None:
    for pk in sorted(ids):
        Run.lock(pk)
    still_expired = expired_runs(retention).filter(pk__in=ids).values_list("pk", flat=True)
    trees = {pk: Run.objects.filter(root_id=pk) for pk in still_expired}
    _remove(retention, "runs", trees, retention.run_days)


def _remove_documents(retention: Retention, began: datetime, ids: Sequence[str]) -> None:
    documents = old_documents(retention)
    # Locked before the last look: a launch that holds one of them has committed by then.
    held = set(documents.filter(pk__in=ids).order_by("pk").select_for_update().values_list("pk", flat=True))
    unused = held - named_since(retention.org_id, began)
    _remove(retention, "documents", {pk: documents.filter(pk=pk) for pk in sorted(unused)}, retention.document_days)


def _remove(retention: Retention, kind: str, doomed: dict[str, QuerySet[Any]], days: int | None) -> None:
    removed = []
    for pk, rows in doomed.items():
        # Whatever protects it still needs it.
        with contextlib.suppress(ProtectedError, RestrictedError), transaction.atomic():
            folders = [f"{kind}/{each}" for each in rows.values_list("pk", flat=True)]
            rows.only("pk").delete()
            Leftover.objects.bulk_create(Leftover(org_id=retention.org_id, folder=folder) for folder in folders)
            removed.append(pk)
    if removed:
        entry = {"actor": "Retention", "action": f"retention.removed_{kind}", "detail": {"days": days}}
        AuditEntry.objects.create(org_id=retention.org_id, subject=", ".join(removed), **entry)


def _remove_files(org_id: int) -> bool:
    """False if a backup is reading the files, so that they must wait."""
    while leftovers := list(Leftover.objects.filter(org=org_id)[:BATCH]):
        with locks.if_free(locks.FILES) as free:
            if not free:
                return False
            for leftover in leftovers:
                with contextlib.suppress(FileNotFoundError):
                    remove_folder(leftover.folder)
        Leftover.objects.filter(pk__in=[leftover.pk for leftover in leftovers]).delete()
    return True

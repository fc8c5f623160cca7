"""Which runs and documents may go."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from documents.models import Document
from documents.references import ID
from runs.models import Call, Delivery, DeliveryState, Firing, FiringOutcome, Match, Run, Trigger
from runs.models.runs import LIVE
from studio.core.cases.models import Case
from studio.core.orgs.models import AuditEntry
from studio.ops.models import Leftover, Retention
from tables.models import Change, Import, Row

OWNERS = ("org", "run", "table", "case")


def expired_runs(retention: Retention) -> QuerySet[Run]:
    """Launched runs, each with the runs under it."""
    runs = Run.objects.filter(org=retention.org_id)
    if retention.run_days is None:
        return runs.none()
    live = runs.filter(status__in=LIVE)
    signed = Match.objects.filter(~Q(report="") | Q(carried=True), run__org=retention.org_id, run__trial=False)
    return (
        runs.filter(parent=None, ended__lt=_days_ago(retention.run_days))
        .exclude(pk__in=live.values("root_id"))
        .exclude(pk__in=live.filter(previous__isnull=False).values("previous__root_id"))
        .exclude(pk__in=signed.values("run__root_id"))
        .exclude(pk__in=Call.objects.filter(org=retention.org_id, state=Call.State.RESERVED).values("run__root_id"))
    )


def expired_notices(retention: Retention) -> QuerySet[Delivery]:
    """They quote runs, so they are kept as long."""
    over = (DeliveryState.DELIVERED, DeliveryState.FAILED)
    sent = Delivery.objects.filter(org=retention.org_id, carrier=None, state__in=over)
    return sent.filter(created__lt=_days_ago(retention.run_days)) if retention.run_days else sent.none()


def firings_without_runs(retention: Retention) -> QuerySet[Firing]:
    """Their inputs may go. The rows stay, so that the same cause never fires again."""
    over = Firing.objects.filter(trigger__org=retention.org_id, run=None).exclude(outcome=FiringOutcome.PENDING)
    return over.filter(created__lt=_days_ago(retention.run_days)) if retention.run_days else over.none()


def old_documents(retention: Retention) -> QuerySet[Document]:
    documents: QuerySet[Document] = Document.objects.filter(org=retention.org_id)
    if retention.document_days is None:
        return documents.none()
    importing = Import.objects.filter(status=Import.Status.IMPORTING, reading__isnull=False)
    return (
        documents.filter(created_at__lt=_days_ago(retention.document_days))
        .exclude(status=Document.Status.PROCESSING)
        .exclude(pk__in=importing.values("reading__document"))
    )


def named_documents(org_id: int) -> set[str]:
    """The ids in any text of the organization. They are found by their look, so no list of columns can go stale."""
    models_that_use = [
        model
        for model in apps.get_models()
        if model not in (AuditEntry, Delivery, Firing, Leftover) and model._meta.app_label != Document._meta.app_label
    ]
    places = [_about_to_launch(org_id), *(_rows_of(model, org_id) for model in models_that_use)]
    return {found for rows in places for found in _ids_in(rows)}


def named_since(org_id: int, moment: datetime) -> set[str]:
    """The ids that launches and edits have taken up while the slower search went on."""
    places = [
        Trigger.objects.filter(org=org_id),
        # Before the runs, so that one which launches meanwhile is seen as one or the other.
        _about_to_launch(org_id),
        Run.objects.filter(org=org_id, parent=None, created__gte=moment),
        Case.objects.filter(org=org_id, updated__gte=moment),
        Row.objects.filter(change__in=Change.objects.filter(table__org=org_id, at__gte=moment)),
    ]
    return {found for rows in places for found in _ids_in(rows)}


def _about_to_launch(org_id: int) -> QuerySet[Firing]:
    firings: QuerySet[Firing] = Firing.objects.filter(trigger__org=org_id, outcome=FiringOutcome.PENDING)
    return firings


def _rows_of(model: type[models.Model], org_id: int) -> QuerySet[Any]:
    required = {field.name for field in model._meta.fields if field.is_relation and not field.null}
    owner = next((name for name in OWNERS if name in required), None)
    rows = model._base_manager.order_by()
    return rows.filter(**{owner if owner == "org" else f"{owner}__org": org_id}) if owner else rows


def _ids_in(rows: QuerySet[Any]) -> Iterator[str]:
    for field in rows.model._meta.local_concrete_fields:
        if isinstance(field, models.TextField | models.CharField | models.JSONField) and not field.choices:
            texts = rows.annotate(as_text=Cast(field.name, models.TextField())).filter(as_text__contains="doc_")
            for text in texts.values_list("as_text", flat=True).iterator(200):
                yield from re.findall(ID, text)


def _days_ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)

"""Prometheus metrics. They are read from the database's indexes, so every process gives the same figures."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from runs.models import Call, Month, Review, Run, Status
from runs.models.runs import LIVE
from runs.spend.months import this_month
from studio.core.jobs.lease import claimable
from studio.core.jobs.sweeper import job_models
from studio.core.money import NANO
from studio.core.orgs.models import Org
from studio.ops import health


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Set STUDIO_METRICS_TOKEN to turn metrics on.\n", "text/plain", status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(Figures()), CONTENT_TYPE_PLAIN_0_0_4)


class Figures(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        passed = health.checks()
        yield _gauge("check_ok", "Whether this process passes a readiness check.", ["check"], passed.items())
        if passed["database"]:
            orgs = dict(Org.objects.values_list("pk", "slug"))
            yield from (*_jobs(), *_work(orgs), *_spend())


def _jobs() -> Iterator[GaugeMetricFamily]:
    now, kinds = timezone.now(), {model.__name__.lower(): model for model in job_models()}
    waiting = [(kind, model.objects.filter(claimable(now)).count()) for kind, model in kinds.items()]
    held = [(kind, model.objects.filter(lease_until__gte=now).count()) for kind, model in kinds.items()]
    waits = [(kind, health.longest_wait(model)) for kind, model in kinds.items()]
    yield _gauge("jobs_waiting", "Jobs that wait for a worker.", ["kind"], waiting)
    yield _gauge("jobs_in_progress", "Jobs that a worker holds.", ["kind"], held)
    yield _gauge("oldest_waiting_seconds", "The longest that a job has waited for a worker.", ["kind"], waits)


def _work(orgs: dict[int, str]) -> Iterator[GaugeMetricFamily]:
    def counted(rows: QuerySet[Any], field: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        groups = rows.filter(org__in=orgs).order_by().values_list("org", field).annotate(Count("pk"))
        counts = {(org, value): count for org, value, count in groups}
        return [(slug, value, counts.get((org, value), 0)) for org, slug in orgs.items() for value in values]

    now, launched = timezone.now(), Run.objects.filter(parent=None)
    live = counted(launched.filter(status__in=LIVE), "status", LIVE)
    recent = counted(launched.filter(created__gte=now - timedelta(days=1)), "status", Status.values)
    reviews = counted(Review.objects.filter(status=Review.Status.OPEN, trial=False), "overdue", [False, True])
    calls = counted(Call.objects.filter(started__gte=now - timedelta(hours=1)), "state", Call.State.values)
    yield _gauge("live_runs", "Launched runs that have not ended.", ["org", "status"], live)
    yield _gauge("runs_last_day", "Runs launched in the last 24 hours.", ["org", "status"], recent)
    yield _gauge("open_reviews", "Reviews that wait for a person.", ["org", "overdue"], reviews)
    yield _gauge("model_calls_last_hour", "Model calls started in the last hour.", ["org", "state"], calls)


def _spend() -> Iterator[GaugeMetricFamily]:
    months = Month.objects.filter(case=None, start=this_month())
    for name, about, amounts in (
        ("spent", "Spent this month.", months.values_list("org__slug", "spent_nano")),
        ("reserved", "Held for calls in progress.", months.values_list("org__slug", "reserved_nano")),
        ("cap", "The monthly cap.", Org.objects.exclude(monthly_cap_nano=None).values_list("slug", "monthly_cap_nano")),
    ):
        yield _gauge(f"month_{name}_usd", about, ["org"], [(slug, (nano or 0) / NANO) for slug, nano in amounts])


def _gauge(name: str, about: str, labels: list[str], rows: Iterable[Sequence[Any]]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"studio_{name}", about, labels=labels)
    for *values, figure in rows:
        gauge.add_metric([str(value).lower() if isinstance(value, bool) else str(value) for value in values], figure)
    return gauge

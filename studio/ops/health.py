"""What a load balancer, an orchestrator or a person on call asks. The answers name no organization and no address."""

import logging
from collections.abc import Callable

from django.db import connection
from django.db.models import Min
from django.http import HttpRequest, JsonResponse
from django.utils import timezone

from runs.models import Run
from studio.celery import app
from studio.core.jobs.models import Job
from studio.ops import identity

logger = logging.getLogger(__name__)


def healthz(request: HttpRequest) -> JsonResponse:
    if _passes("database", _ask_database):
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "the database does not answer"}, status=503)


def readyz(request: HttpRequest) -> JsonResponse:
    passed = checks()
    answer = {
        "status": "ok" if all(passed.values()) else "failing",
        "checks": {name: "ok" if ok else "failing" for name, ok in passed.items()},
        "oldest_waiting_run_seconds": longest_wait(Run) if passed["database"] else None,
    }
    return JsonResponse(answer, status=200 if all(passed.values()) else 503)


def checks() -> dict[str, bool]:
    passed = {"database": _passes("database", _ask_database), "broker": _passes("broker", _ask_broker)}
    if passed["database"]:
        passed["storage"] = _passes("storage", identity.storage_problems)
        passed["keys"] = _passes("keys", identity.key_problems)
    return passed


def longest_wait(model: type[Job]) -> float:
    """Seconds for which a job has been ready for a worker. Waiting for a person or a timer does not count."""
    now = timezone.now()
    since = [
        model.objects.filter(lease_until=None, due_at__lte=now).aggregate(at=Min("due_at"))["at"],
        model.objects.filter(lease_until__lt=now).aggregate(at=Min("lease_until"))["at"],
    ]
    return round(float((now - min(filter(None, since), default=now)).total_seconds()), 3)


def _passes(name: str, find_problems: Callable[[], list[str] | None]) -> bool:
    try:
        problems = find_problems()
    except Exception as error:
        problems = [str(error)]
    for problem in problems or []:
        logger.warning("The %s check fails: %s", name, problem)
    return not problems


def _ask_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _ask_broker() -> None:
    patience = {"socket_connect_timeout": 2, "socket_timeout": 2}
    with app.connection_for_write(connect_timeout=2, transport_options=patience) as broker:
        broker.ensure_connection(max_retries=0)

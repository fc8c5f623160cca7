from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from runs.models import Run
from studio.celery import app
from studio.ops import identity
from studio.ops.models import Installation
from tests.model_server import call, complete
from tests.served import free_port


@pytest.fixture
def installed(db):
    identity.record()


def failing(client):
    answer = client.get("/readyz")
    names = [name for name, state in answer.json()["checks"].items() if state != "ok"]
    assert answer.status_code == (503 if names else 200)
    return names


def test_probes_answer_at_any_host_and_without_tls(installed, client, settings, django_assert_num_queries):
    settings.SECURE_SSL_REDIRECT = True
    with django_assert_num_queries(1):
        assert client.get("/healthz", headers={"Host": "pod-7:8000"}).status_code == 200
    assert failing(client) == []
    assert client.get("/runs").status_code == 301


def test_readiness_names_what_fails(installed, client, settings, monkeypatch):
    default_storage.delete(Installation.objects.get().marker)
    settings.ENCRYPTION_KEYS = ["another"]
    connect, nobody = app.connection_for_write, f"redis://127.0.0.1:{free_port()}/0"
    monkeypatch.setattr(app, "connection_for_write", lambda **options: connect(nobody, **options))
    assert failing(client) == ["broker", "storage", "keys"]
    assert client.get("/healthz").status_code == 200


def test_the_oldest_wait_is_for_a_worker_and_not_for_a_person(lab, client):
    lab.run(call("__pause_for_human__", question="Go on?"))
    assert client.get("/readyz").json()["oldest_waiting_run_seconds"] == 0
    Run.objects.filter(pk=lab.launch()).update(due_at=timezone.now() - timedelta(minutes=5))
    assert 300 <= client.get("/readyz").json()["oldest_waiting_run_seconds"] < 400


def test_metrics_need_their_token(db, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "for-prometheus"
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer for-someone"}).status_code == 401


def test_metrics_count_what_the_database_holds(lab, client, settings):
    settings.METRICS_TOKEN = "token"
    lab.run(complete("Done."))
    lab.run(call("__pause_for_human__", question="Go on?"))
    lab.launch()
    text = client.get("/metrics", headers={"Authorization": "Bearer token"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    figures = {(sample.name.removeprefix("studio_"), *sample.labels.values()): sample.value for sample in samples}
    assert [figures["live_runs", "acme", status] for status in ("queued", "running", "paused")] == [1, 0, 1]
    assert figures["runs_last_day", "acme", "completed"] == figures["open_reviews", "acme", "false"] == 1
    assert figures["jobs_waiting", "run"] == figures["check_ok", "broker"] == 1
    assert figures["model_calls_last_hour", "acme", "settled"] == 2
    assert figures["month_spent_usd", "acme"] == float(lab.owner.get("/org")["month"]["spent_usd"]) > 0

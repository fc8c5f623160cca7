import threading
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.models import Run, Seat
from studio.core.jobs.dispatch import advance
from studio.core.orgs.models import Connection
from tests.faults.workers import scheduling
from tests.model_server import call, complete, error
from tests.served import eventually


@pytest.mark.django_db(transaction=True)
def test_a_connections_limit_holds_across_workers(lab, api, admin):
    connection = lab.org.connections.get()
    assert api(admin).patch(f"/connections/{connection.pk}", {"max_concurrent_calls": 2})["max_concurrent_calls"] == 2
    inside, crowds = [], []

    def answer(request):
        inside.append(request)
        crowds.append(len(inside))
        time.sleep(0.03)
        inside.pop()
        return complete() if len(request["messages"]) > 2 else call("__log_progress__", message="Half way.")

    lab.model.respond_with(answer)
    for _ in range(10):
        lab.launch()
    with scheduling(5, 5):
        # Sooner than a waiting run would look again by itself.
        eventually(lambda: Run.objects.filter(status="completed").count() == 10, seconds=9)
    assert (max(crowds) <= 2, len(crowds), Seat.objects.count()) == (True, 20, 0)


@pytest.mark.django_db(transaction=True)
def test_a_run_waits_for_a_seat_without_a_thread_and_a_cancel_passes_the_seat_on(lab):
    lab.connect(max_concurrent_calls=1)
    release = threading.Event()
    lab.model.script(complete().using(wait_for=release), complete())
    first = lab.launch()
    with scheduling(2) as [worker]:
        lab.model.wait_for_requests(1)
        second = lab.launch()
        eventually(lambda: Seat.objects.filter(run=second, run__lease_until=None).exists() and len(worker.running) == 1)
        assert len(lab.model.requests) == 1
        lab.owner.post(f"/runs/{first}/cancel")
        eventually(lambda: Run.objects.get(pk=second).status == "completed", seconds=9)
        release.set()


def test_one_429_holds_back_every_run_on_the_connection(lab):
    lab.model.script(error(429, retry_after=30)).respond_with(lambda _: complete())
    runs = [lab.launch(), lab.launch()]
    for run_id in runs:
        advance(Run, run_id, reraise=True)
    assert len(lab.model.requests) == 1
    assert Run.objects.filter(lease_until=None, due_at__gt=timezone.now() + timedelta(seconds=25)).count() == 2

    Connection.objects.update(backs_off_until=timezone.now())
    assert [lab.settle(run_id)["usage"]["llm_calls"] for run_id in runs] == [2, 1]

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from runs.engine import calling
from runs.models import Call, Run
from runs.spend.months import month_totals
from studio.core.jobs import heartbeat
from studio.core.jobs.dispatch import advance
from studio.core.jobs.lease import Lease, LeaseLost
from tests.faults.crashing import Killed
from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer


def in_thread(run_id):
    try:
        advance(Run, run_id, reraise=True)
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_a_worker_frozen_in_an_outside_call_writes_nothing_when_it_wakes(lab, outside):
    pay = {"name": "pay", "description": "Pays.", "kind": "http", "method": "POST", "url": outside.url}
    lab.owner.post("/actions", pay | {"requires_approval": False, "honours_idempotency_key": True})
    thaw = threading.Event()
    outside.script(Answer({"by": "the frozen one"}, wait_for=thaw), Answer({"by": "its heir"}))
    lab.model.script(call("pay", amount=5), complete())
    run_id = lab.launch(tools=tools("pay"))
    with ThreadPoolExecutor(1) as threads:
        frozen = threads.submit(in_thread, run_id)
        outside.wait_for_requests(1)
        lab.lapse_leases()
        finished = lab.settle(run_id)
        thaw.set()
        frozen.result()
    assert (lab.settle(run_id), finished["status"], len(outside.effects)) == (finished, "completed", 1)
    assert "its heir" in lab.trace(finished)[0]["observation"]


def test_a_lease_is_renewed_only_for_its_holder(lab):
    run_id = lab.launch()
    _, stale = Lease.claim(Run, run_id)
    lab.lapse_leases()
    _, fresh = Lease.claim(Run, run_id)
    lab.lapse_leases()
    for lease, is_held in ((stale, False), (fresh, True)):
        with heartbeat.kept_alive(lease):
            heartbeat.renew()
        assert (Run.objects.get().lease_until > timezone.now()) == is_held
    with pytest.raises(LeaseLost):
        stale.commit(object)


def test_a_machine_whose_clock_is_ahead_takes_no_lease_from_another(lab, monkeypatch):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one machine, and so one clock.")
    run_id = lab.launch()
    Lease.claim(Run, run_id)[1].commit(object)
    later = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    lab.drain()
    assert Lease.claim(Run, run_id) is None


@pytest.mark.parametrize("death", [Killed, RuntimeError])
def test_five_crashes_with_no_progress_fail_the_run(lab, monkeypatch, death):
    deaths = []

    def die(*_):
        deaths.append(death)
        raise death

    monkeypatch.setattr(calling.client, "complete", die)
    run_id = lab.launch()
    for _ in range(10):
        try:
            advance(Run, run_id)
        except Killed:
            lab.lapse_leases()
        Run.objects.exclude(due_at=None).update(due_at=timezone.now())
    run = Run.objects.get()
    assert (run.status, len(deaths), run.due_at, run.lease_until) == ("failed", 5, None, None)
    assert "stopped 5 times in a row" in run.stop_reason
    assert list(Call.objects.values_list("state", flat=True)) == ["estimated"] * 5
    assert month_totals(lab.org) == (run.charged_nano, 0)


def test_crashes_with_progress_between_them_never_add_up(lab, monkeypatch):
    send, sent = calling.client.complete, []

    def every_other(*arguments):
        sent.append(arguments)
        if len(sent) % 2:
            raise RuntimeError
        return send(*arguments)

    monkeypatch.setattr(calling.client, "complete", every_other)
    lab.model.script(*(call("__log_progress__", message=str(number)) for number in range(6)), complete())
    run_id = lab.launch()
    while Run.objects.exclude(due_at=None).update(due_at=timezone.now()):
        advance(Run, run_id)
    assert (Run.objects.get().status, len(sent)) == ("completed", 14)


@pytest.mark.django_db(transaction=True)
def test_a_database_that_drops_a_commit_does_not_cost_a_second_call(lab, monkeypatch):
    settle, faults = calling.settle, [OperationalError("The server closed the connection.")] * 2

    def failing(*arguments):
        settle(*arguments)
        if faults:
            raise faults.pop()

    monkeypatch.setattr(calling, "settle", failing)
    run = lab.run(complete())
    assert (run["status"], run["usage"]["llm_calls"], len(lab.model.requests)) == ("completed", 1, 1)
    assert (faults, month_totals(lab.org)) == ([], (Call.objects.get().charged_nano, 0))


def test_runs_that_crash_together_twice_come_back_apart(lab):
    launched = [lab.launch() for _ in range(3)]
    for _ in range(2):
        assert all(Lease.claim(Run, run_id) for run_id in launched)
        lab.lapse_leases()
    assert not any(Lease.claim(Run, run_id) for run_id in launched)
    assert len(set(Run.objects.filter(lease_until=None, crashes=2).values_list("due_at"))) == 3
    lab.model.respond_with(lambda _: complete())
    assert [lab.settle(run_id)["status"] for run_id in launched] == ["completed"] * 3

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings as defaults

from runs.models import Call, Run
from studio.core.jobs import nudges, pool
from studio.core.jobs.dispatch import advance, wake
from studio.core.jobs.fairness import Shares
from studio.core.jobs.lease import draining
from studio.core.jobs.sweeper import Lane, Owed, owed
from tests.faults.workers import scheduling
from tests.lab import tools
from tests.model_server import call, complete
from tests.served import eventually

real_commits = pytest.mark.django_db(transaction=True)


def jobs(org, case, count):
    return [Owed(Run, f"{org}-{case}-{number}", Lane(org, case, Run)) for number in range(count)]


def all_completed():
    return not Run.objects.exclude(status="completed").exists()


def test_a_flood_leaves_threads_for_another_case_and_another_organization():
    shares, flood, newcomers = Shares(defaults.WORKER_THREADS), jobs(1, 1, 1000), jobs(1, 2, 3) + jobs(2, 3, 3)
    running = set(shares.choose(flood, set()))
    assert 100 <= len(running) < defaults.WORKER_THREADS
    assert set(shares.choose(flood + newcomers, running)) == set(newcomers)


def test_an_organization_gains_nothing_by_having_many_cases():
    waiting = [job for case in range(20) for job in jobs(1, case, 50)] + jobs(2, 99, 50)
    assert sum(job.lane.org == 2 for job in Shares(20).choose(waiting, set())) >= 9


def test_a_newcomer_is_seen_behind_any_backlog(lab):
    for slug in ("flood", "other"):
        lab.publish(slug, {"objective": slug})
    launched = [lab.launch(case=slug) for slug in ["flood"] * 5 + ["other"]]
    assert [job.pk for job in owed(2)] == [launched[0], launched[5], launched[1]]


@real_commits
def test_cases_take_turns_on_a_single_thread(lab):
    lab.model.respond_with(lambda _: complete())
    for slug in ("flood", "other"):
        lab.publish(slug, {"objective": slug})
    for slug in ["flood"] * 4 + ["other"] * 2:
        lab.launch(case=slug)
    with scheduling(1):
        eventually(all_completed)
    assert [lab.sent(index).count('"other') for index in range(6)] == [0, 1, 0, 1, 0, 0]


@real_commits
def test_one_worker_keeps_a_hundred_calls_in_flight(lab):
    release = threading.Event()
    lab.model.count_tokens = False
    lab.model.respond_with(lambda _: complete().using(wait_for=release))
    for _ in range(100):
        lab.launch()
    with scheduling(defaults.WORKER_THREADS):
        lab.model.wait_for_requests(100, timeout=50)
        release.set()
        eventually(all_completed)


@real_commits
def test_runs_finish_although_every_message_is_lost(lab):
    lab.model.respond_with(lambda _: complete())
    with scheduling(4):
        nudges.listening.clear()
        for _ in range(10):
            lab.launch()
        eventually(all_completed)
    assert len(lab.model.requests) == 10


@real_commits
def test_repeated_messages_and_racing_workers_do_nothing_twice(lab):
    lab.findings()
    write = call("log_finding", rows=[{"ref": "A"}])
    lab.model.respond_with(lambda request: write if len(request["messages"]) == 2 else complete())
    launched = [lab.launch(tools=tools("log_finding")) for _ in range(4)]

    def pester():
        for run_id in launched:
            wake(Run, run_id)
            advance(Run, run_id, reraise=True)
        return all_completed()

    with scheduling(4, 4):
        eventually(pester)
        pester()
    assert (len(lab.rows()), len(lab.model.requests)) == (4, 8)


def test_a_launch_does_not_wait_for_a_broker_that_hangs(lab, settings, monkeypatch, django_capture_on_commit_callbacks):
    asked, answered, hung = threading.Event(), threading.Event(), []

    def hang():
        asked.set()
        hung.append(answered.wait(30))

    settings.CELERY_BROKER_URL = "redis://"
    monkeypatch.setattr(nudges.nudge_task, "delay", hang)
    with django_capture_on_commit_callbacks(execute=True):
        lab.launch()
    assert (asked.wait(30), hung) == (True, [])
    answered.set()


@real_commits
@pytest.mark.parametrize(("seconds", "calls"), [(30, ["settled"] * 2), (0, ["estimated", "settled", "settled"])])
def test_draining_finishes_the_step_in_flight_or_hands_its_lease_back(lab, seconds, calls):
    release, note = threading.Event(), call("__log_progress__", message="Half way.")
    lab.model.respond_with(lambda request: note if len(request["messages"]) == 2 else complete())
    lab.model.script(note.using(wait_for=release if seconds == 0 else draining))
    run_id = lab.launch()
    with scheduling(2) as [worker]:
        lab.model.wait_for_requests(1)
        worker.drain(seconds)
        release.set()
    assert ([job.pk for job in owed()], len(lab.model.requests)) == ([run_id], 1)
    assert lab.settle(run_id)["status"] == "completed"
    assert list(Call.objects.values_list("state", flat=True)) == calls


def test_heavy_work_takes_turns_and_a_person_never_waits_behind_jobs(settings):
    settings.HEAVY_PROCESSES, turns, order = 1, pool.Turns(), []

    def work(lane):
        with turns.turn(lane):
            order.append(lane)

    with ThreadPoolExecutor(4) as threads, turns.turn("flood"):
        for count, lane in enumerate(["flood", "flood", "other"], 1):
            threads.submit(work, lane)
            eventually(lambda count=count: len(turns.waiting) == count)
        threads.submit(work, None).result(30)
    assert order == [None, "other", "flood", "flood"]

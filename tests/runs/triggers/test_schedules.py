import threading
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from runs.models import Firing, Run, Trigger
from runs.triggers.schedules import Schedule
from studio.core.jobs.dispatch import advance
from tests.model_server import call, complete


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def at(moment):
    return mock.patch.object(timezone, "now", return_value=moment)


def nightly(lab, **fields):
    lab.publish("check", {"objective": "Check."})
    body = {"case": "check", "kind": "schedule", "cron": "30 2 * * *", "time_zone": "Europe/Berlin"}
    return lab.owner.post("/triggers", body | fields)


def history(lab, trigger):
    return lab.owner.get(f"/triggers/{trigger['id']}/history")["items"]


@pytest.mark.parametrize(
    ("cron", "start", "slots"),
    [
        ("30 2 * * *", "2027-03-27T02:00", ["03-28 01:30", "03-29 00:30"]),
        ("30 2 * * *", "2027-10-30T02:00", ["10-31 00:30", "11-01 01:30"]),
        ("0 * * * *", "2027-10-30T23:30", ["10-31 00:00", "10-31 01:00", "10-31 02:00"]),
        ("0 * * * *", "2027-03-27T23:30", ["03-28 00:00", "03-28 01:00", "03-28 02:00"]),
        ("0 7 L * *", "2028-02-01T00:00", ["02-29 06:00", "03-31 05:00"]),
    ],
)
def test_slots_across_changes_of_the_clocks(cron, start, slots):
    schedule = Schedule(cron, "Europe/Berlin")
    found = schedule.starting_at(schedule.after(utc(start)), len(slots))
    assert [f"{slot:%m-%d %H:%M}" for slot in found] == slots


@given(
    st.sampled_from(["America/New_York", "Australia/Lord_Howe", "America/Santiago", "Europe/London"]),
    st.sampled_from(["2027-03-12", "2027-03-26", "2027-04-01", "2027-09-02", "2027-10-01", "2027-11-04"]),
    st.integers(0, 3),
    st.integers(0, 59),
)
def test_a_daily_schedule_has_one_slot_a_day(zone, start, hour, minute):
    schedule = Schedule(f"{minute} {hour} * * *", zone)
    slots = schedule.starting_at(schedule.after(utc(start)), 6)
    assert [round((slot - slots[0]) / timedelta(days=1)) for slot in slots] == list(range(6))


@pytest.mark.django_db(transaction=True)
def test_two_schedulers_make_one_run_in_the_repeated_hour(lab):
    with at(utc("2027-10-30T12:00")):
        trigger = nightly(lab, allow_overlap=True)
    assert trigger["in_words"] == "At 02:30, every day (Europe/Berlin)"

    def scheduler():
        advance(Trigger, trigger["id"], reraise=True)
        for pk in Firing.objects.values_list("pk", flat=True):
            advance(Firing, pk, reraise=True)
        connection.close()

    for moment in ("2027-10-31T00:30", "2027-10-31T01:30"):
        with at(utc(moment)):
            Trigger.objects.update(due_at=utc(moment))
            threads = [threading.Thread(target=scheduler) for _ in range(2)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
    assert (Run.objects.count(), Firing.objects.count()) == (1, 1)


def test_a_month_of_downtime_makes_one_run(lab):
    trigger = nightly(lab, cron="* * * * *", allow_overlap=True)
    lab.model.script(complete("Done"))
    with at(timezone.now() + timedelta(days=30)):
        lab.drain()
    [firing] = history(lab, trigger)
    assert "every time missed" in firing["cause"]
    assert Run.objects.get().status == "completed"


def test_a_slot_is_skipped_while_the_run_before_waits(lab):
    trigger = nightly(lab)
    lab.model.script(call("__pause_for_human__", question="Which?"))
    for _ in range(2):
        with at(Trigger.objects.get().next_slot):
            lab.drain()
    assert [firing["outcome"] for firing in history(lab, trigger)] == ["skipped", "launched"]
    assert "has not ended" in lab.owner.get(f"/triggers/{trigger['id']}")["problem"]
    lab.owner.post(f"/triggers/{trigger['id']}/run", status=409)


def test_a_paused_schedule_launches_nothing(lab):
    trigger = nightly(lab)
    assert lab.owner.patch(f"/triggers/{trigger['id']}", {"enabled": False})["next_times"] == []
    with at(timezone.now() + timedelta(days=2)):
        lab.drain()
    assert history(lab, trigger) == []


def test_bad_schedules_are_refused_by_field(lab, api, outsider):
    path = f"/triggers/{nightly(lab)['id']}"
    for cron in ["", "* * * * * *", "0 0 31 2 *", "61 * * * *", "R * * * *", "*/0 * * * *", "L L L L L", "# - , / *"]:
        assert "cron" in str(lab.owner.patch(path, {"cron": cron}, 422))
    assert "time_zone" in str(lab.owner.patch(path, {"time_zone": "Mars/Base"}, 422))
    lab.reviewer.patch(path, {"enabled": False}, 403)
    api(outsider).get(path, 404)

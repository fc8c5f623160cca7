import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest
from django.db import connection

from runs.models import Call, Month, Run
from runs.spend.months import month_totals
from studio.core.jobs.dispatch import advance
from studio.core.money import NANO
from tests.lab import tools
from tests.model_server import call, complete, hang_up, reply_cap

# A dollar for each thousand tokens received, and nothing for those sent.
BY_OUTPUT = {"input_cost_per_million": 0, "output_cost_per_million": 1000}


def in_thread(run_id):
    try:
        advance(Run, run_id, reraise=True)
    finally:
        connection.close()


def notes(count, **using):
    return [call("__log_progress__", message=str(n)).using(**using) for n in range(count)]


def test_cache_writes_are_charged_at_their_own_rate(lab):
    lab.connect("anthropic/claude-sonnet-4-5")
    run = lab.run(complete().using(usage=(12_307, 550, 0, 12_304)))
    assert run["usage"]["cost_usd"] == "0.054399"
    assert month_totals(lab.org) == (54_399_000, 0)


def test_near_a_cap_the_reply_cap_is_lowered_and_then_the_run_ends(lab):
    lab.connect(**BY_OUTPUT)
    run = lab.run(*notes(9, usage=(100, 1500)), llm_budget={"max_cost_usd": 5})
    assert [reply_cap(request) for request in lab.model.requests] == [4096, 3500, 2000]
    assert (run["status"], run["usage"]["cost_usd"]) == ("budget_exceeded", "4.50")
    assert "max_cost_usd of $5.00" in run["stop_reason"]


@pytest.mark.parametrize(
    ("budget", "calls"), [({"max_llm_calls": 2}, 2), ({"max_input_tokens": 100}, 0), ({"max_output_tokens": 1000}, 2)]
)
def test_each_cap_ends_the_run_before_it_is_crossed(lab, budget, calls):
    run = lab.run(*notes(9, usage=(500, 300)), llm_budget=budget)
    assert (run["status"], len(lab.model.requests)) == ("budget_exceeded", calls)
    assert next(iter(budget)) in run["stop_reason"]


def test_a_cap_on_a_model_with_no_price_is_refused_unless_a_price_is_given(lab):
    lab.connect("openai/homemade", context_window=32_000)
    assert "no price" in str(lab.owner.post("/runs", {"objective": "Go."}, 422))
    free = {"input_cost_per_million": 0, "output_cost_per_million": 0}
    assert lab.run(complete(), llm_budget=free)["status"] == "completed"


def test_an_owners_prices_do_not_lower_the_month_or_the_ceiling(lab):
    lab.connect(**BY_OUTPUT)
    lab.org.llm_ceiling = {"max_cost_usd": "2"}
    lab.org.save()
    free = {"input_cost_per_million": 0, "output_cost_per_million": 0}
    run = lab.run(*notes(9, usage=(100, 900)), llm_budget=free)
    assert (run["status"], run["usage"]["cost_usd"], run["usage"]["charged_usd"]) == ("budget_exceeded", "0.00", "1.80")
    assert month_totals(lab.org) == (1.8 * NANO, 0)
    assert "at most 2" in str(lab.owner.post("/runs", {"objective": "Go.", "llm_budget": {"max_cost_usd": 3}}, 422))


def test_a_cases_monthly_cap_is_read_live_and_spares_other_runs(lab):
    lab.connect(**BY_OUTPUT)
    lab.publish("c", {"objective": "Go."})
    run_id = lab.launch(case="c")
    lab.org.cases.update(monthly_cap_nano=NANO // 10)
    assert "monthly cap for “c”" in lab.settle(run_id)["stop_reason"]
    assert lab.run(complete())["status"] == "completed"


@pytest.mark.parametrize("first", [hang_up(), call("__log_progress__", message="x").using(no_usage=True)])
def test_a_call_of_unknown_cost_is_charged_its_reservation(lab, first):
    lab.connect(**BY_OUTPUT)
    run = lab.run(first, complete().using(usage=(10, 10)), max_reply_tokens=1000)
    assert (run["status"], run["usage"]["cost_usd"], run["usage"]["estimated"]) == ("completed", "1.01", True)
    assert month_totals(lab.org) == (1.01 * NANO, 0)


def test_usage_above_the_reservation_is_recorded_as_it_is(lab):
    lab.connect(**BY_OUTPUT)
    assert lab.run(complete().using(usage=(10, 9000)))["usage"]["cost_usd"] == "9.00"


def test_a_call_settles_in_the_month_that_it_was_reserved_in(lab, monkeypatch):
    def answer(_):
        monkeypatch.setattr("runs.spend.months.this_month", lambda: date(2099, 1, 1))
        return complete()

    lab.model.respond_with(answer)
    lab.run()
    (month,) = Month.objects.all()
    assert month.start.year < 2099
    assert (month.spent_nano > 0, month.reserved_nano) == (True, 0)


@pytest.mark.django_db(transaction=True)
def test_twenty_runs_at_once_make_only_the_calls_that_the_month_affords(lab):
    lab.connect(**BY_OUTPUT)
    lab.org.monthly_cap_nano = int(3.2 * NANO)
    lab.org.save()
    lab.model.respond_with(lambda _: complete().using(usage=(10, 1000), delay=0.1))
    runs = [lab.launch(max_reply_tokens=1000) for _ in range(20)]
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(in_thread, runs))
    statuses = [lab.settle(run)["status"] for run in runs]
    assert (len(lab.model.requests), statuses.count("completed"), statuses.count("budget_exceeded")) == (3, 3, 17)
    assert month_totals(lab.org) == (3 * NANO, 0)


@pytest.mark.django_db(transaction=True)
def test_a_run_blocked_only_by_anothers_reservation_waits_for_it(lab):
    lab.connect(**BY_OUTPUT)
    lab.org.monthly_cap_nano = 5 * NANO
    lab.org.save()
    release = threading.Event()
    lab.model.script(complete().using(usage=(10, 10), wait_for=release), complete())
    with ThreadPoolExecutor(1) as threads:
        threads.submit(in_thread, lab.launch())
        lab.model.wait_for_requests(1)
        second = lab.launch()
        advance(Run, second, reraise=True)
        assert (len(lab.model.requests), Run.objects.get(pk=second).lease_until) == (1, None)
        release.set()
    assert lab.settle(second)["status"] == "completed"
    assert reply_cap(lab.model.requests[1]) == 4096


@pytest.mark.django_db(transaction=True)
def test_a_cancel_during_a_call_makes_no_write_and_records_the_cost(lab):
    lab.connect(**BY_OUTPUT)
    lab.findings()
    release = threading.Event()
    lab.model.script(call("log_finding", rows=[{"ref": "A"}]).using(usage=(10, 250), wait_for=release), complete())
    run_id = lab.launch(tools=tools("log_finding"))
    with ThreadPoolExecutor(1) as threads:
        working = threads.submit(in_thread, run_id)
        lab.model.wait_for_requests(1)
        assert lab.reviewer.post(f"/runs/{run_id}/cancel")["usage"]["estimated"]
        assert month_totals(lab.org)[1] == 0
        release.set()
        working.result()
    run = lab.settle(run_id)
    assert (run["status"], lab.rows(), len(lab.model.requests)) == ("cancelled", [], 1)
    assert (Decimal(run["usage"]["cost_usd"]), run["usage"]["llm_calls"]) == (Decimal("0.25"), 1)
    assert month_totals(lab.org) == (NANO // 4, 0)


@pytest.mark.django_db(transaction=True)
def test_a_worker_that_wakes_after_its_lease_writes_nothing(lab):
    lab.findings()
    release = threading.Event()
    write = call("log_finding", rows=[{"ref": "A"}])
    lab.model.script(write.using(wait_for=release), write, complete())
    run_id = lab.launch(tools=tools("log_finding"))
    with ThreadPoolExecutor(1) as threads:
        frozen = threads.submit(in_thread, run_id)
        lab.model.wait_for_requests(1)
        lab.lapse_leases()
        finished = lab.settle(run_id)
        release.set()
        frozen.result()
    assert lab.settle(run_id) == finished
    assert (finished["status"], len(lab.rows())) == ("completed", 1)
    assert list(Call.objects.values_list("state", flat=True)) == ["estimated", "settled", "settled"]


def test_usage_that_no_call_could_have_counts_as_missing(lab):
    run = lab.run(complete().using(usage=(10**20, 5)))
    assert (run["status"], run["usage"]["llm_calls"], run["usage"]["estimated"]) == ("completed", 1, True)

import pytest

from runs.models import Run
from tests.lab import tools
from tests.model_server import call, complete, error, prose

A, B = (call("__log_progress__", message=message) for message in "AB")


def notes(count):
    return [call("__log_progress__", message=str(n)) for n in range(count)]


def test_a_run_stops_after_ten_steps_by_default(lab):
    run = lab.run(*notes(11))
    assert (run["status"], run["iterations"], len(lab.model.requests)) == ("max_iterations", 10, 10)
    assert "10 steps" in run["stop_reason"]


def test_accept_partial_completes_with_the_latest_good_result(lab):
    document = lab.upload("ref,amount\nA1,10.00\n")
    run = lab.run(
        call("read_document", document=document),
        call("nothing"),
        objective=document,
        tools=tools("read_document"),
        max_iterations=2,
        max_iterations_policy="accept_partial",
    )
    assert (run["status"], run["partial_output"]) == ("completed", True)
    assert "A1,10.00" in run["answer"]


@pytest.mark.parametrize(
    ("replies", "iterations"),
    [([A] * 4, 3), ([A, B] * 4, 6), ([prose("Done.")] * 4, 3), ([call("__read_result__", iteration=99)] * 4, 3)],
)
def test_repeating_with_unchanged_results_is_stuck(lab, replies, iterations):
    run = lab.run(*replies)
    assert (run["status"], run["iterations"]) == ("stuck", iterations)


def test_the_same_call_with_changing_results_is_not_stuck(lab):
    recall = call("__retrieve_memory__", key="n")
    replies = [reply for n in range(4) for reply in (call("__store_memory__", key="n", value=n), recall)]
    assert lab.run(*replies, complete())["status"] == "completed"


def test_different_mistakes_are_not_a_repeat(lab):
    broken = [A.using(raw_arguments="{" * n) for n in (1, 2, 3)]
    assert lab.run(*map(prose, "abc"), *broken, complete())["status"] == "completed"


def test_a_hint_is_given_once(lab):
    run = lab.run(*[A] * 7, on_stuck={"action": "retry_with_hint"})
    assert (run["status"], run["iterations"]) == ("stuck", 6)
    assert "You are repeating" in lab.sent(3)
    assert "You are repeating" not in lab.sent(2)


@pytest.mark.parametrize(("decision", "status"), [("answer", "completed"), ("reject", "stuck")])
def test_a_stuck_run_can_escalate(lab, decision, status):
    run = lab.run(A, A, A, complete(), on_stuck={"action": "escalate"})
    assert lab.reviews(run)[0]["kind"] == "escalation"
    assert lab.decide(run, decision, text="Finish now.")["status"] == status
    assert ("Finish now." in lab.sent()) == (decision == "answer")


def test_a_slow_model_runs_out_of_time_and_is_charged_an_estimate(lab):
    run = lab.run(complete().using(delay=1), timeout_ms=300)
    assert (run["status"], run["usage"]["estimated"]) == ("timeout", True)


def test_time_spent_waiting_for_people_does_not_count(lab):
    run = lab.run(call("__pause_for_human__", question="Well?"), complete())
    Run.objects.update(created="2020-01-01T00:00Z")
    assert lab.decide(run, "answer", text="Yes.")["status"] == "completed"


def test_retries_are_in_the_trace_and_bounded(lab):
    run = lab.run(error(429, retry_after=7), error(503), complete())
    assert (run["status"], run["iterations"]) == ("completed", 1)
    assert [step["success"] for step in lab.trace(run)] == [False, False, True]
    assert "in 7 s" in lab.trace(run)[0]["observation"]
    run = lab.run(*[error(500)] * 9)
    assert (run["status"], run["usage"]["llm_calls"], run["usage"]["cost_usd"]) == ("failed", 5, "0.00")


def test_a_prompt_that_cannot_fit_is_never_sent(lab):
    lab.connect("openai/gpt-4")
    run = lab.run(objective="word " * 5000)
    assert (run["status"], lab.model.requests) == ("context_overflow", [])

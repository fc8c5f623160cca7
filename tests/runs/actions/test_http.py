import gzip
import socket
import threading

import pytest

from runs.actions import http
from runs.actions.outside import PAUSES
from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer, OutsideServer, redirect


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("runs.actions.outside.PAUSES", [0] * len(PAUSES))


def use(lab, trial=False, **arguments):
    return lab.run(call("erp", **arguments), complete(), tools=tools("erp"), trial=trial)


def test_a_placeholder_is_required_and_other_arguments_become_the_query(lab, outside, define):
    assert not define("GET", "/orders/{number}?v=2")["requires_approval"]
    outside.script(Answer('{"lines": [{"amount": 0.10}, {"amount": 12345678901234567.89}]}'))
    run = use(lab, number="A/1 ?#", state=["open", "a&b=c"], all=True)
    assert outside.requests[0].target == "/orders/A%2F1%20%3F%23?v=2&state=open&state=a%26b%3Dc&all=true"
    assert outside.requests[0].key is None
    assert lab.trace(run)[0]["observation"] == "lines:\namount\n0.10\n12345678901234567.89"
    offered = {tool["function"]["name"]: tool["function"] for tool in lab.model.requests[0]["tools"]}
    assert offered["erp"]["parameters"]["required"] == ["number"]


def test_a_change_waits_for_approval_and_sends_only_what_was_approved(lab, outside, define):
    define("POST")
    run = lab.run(call("erp", amount=500), call("erp", amount=0.25), complete(), tools=tools("erp"))
    assert (run["status"], outside.requests) == ("paused", [])
    lab.decide(run, "approve", arguments={"amount": 50})
    assert lab.decide(run, "approve")["status"] == "completed"
    assert [effect.body for effect in outside.effects] == [b'{"amount":50}', b'{"amount":0.25}']
    assert len({effect.key for effect in outside.effects}) == 2


def test_a_trial_sends_no_change(lab, outside, define):
    define("DELETE", requires_approval=False)
    assert (use(lab, trial=True)["status"], outside.requests) == ("completed", [])


def test_a_workflow_uses_the_fields_of_an_answer(lab, outside, define):
    define("GET", "/orders/{number}")
    outside.script(Answer({"next": "B2"}))
    steps = [
        {"type": "action", "name": "first", "action": "erp", "arguments": {"number": "A1"}},
        {"type": "action", "name": "second", "action": "erp", "arguments": {"number": "@first.next"}},
    ]
    assert lab.run(steps=steps)["status"] == "completed"
    assert [request.path for request in outside.requests] == ["/orders/A1", "/orders/B2"]


@pytest.mark.parametrize("lost", [Answer(hang_up=True), Answer(status=504)])
def test_a_lost_answer_asks_a_person_and_a_retry_keeps_the_key(lab, outside, define, lost):
    define("POST", requires_approval=False)
    outside.script(lost)
    run = use(lab)
    assert ([review["kind"] for review in lab.reviews(run)], len(outside.requests)) == (["unknown_outcome"], 1)
    assert lab.decide(run, "retry")["status"] == "completed"
    assert (len(outside.requests), len(outside.effects)) == (2, 1)
    assert outside.requests[0].key == outside.requests[1].key


def test_a_server_that_honours_the_key_is_asked_again_until_it_answers_clearly(outside, define, attempt):
    define("POST", honours_idempotency_key=True)
    outside.script(Answer(hang_up=True), Answer(status=409), Answer({"id": 1}))
    assert (attempt("erp"), len(outside.effects)) == (("succeeded", {"id": 1}), 1)
    outside.script(Answer(hang_up=True), Answer(status=503), Answer(status=503))
    assert attempt("erp")[0] == "unknown"


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("honours", "reachable", "status", "sent"),
    [(True, True, "completed", 2), (False, True, "paused", 1), (True, False, "paused", 1)],
)
def test_a_worker_that_dies_after_a_call_landed_makes_one_effect(
    lab, outside, define, monkeypatch, settings, honours, reachable, status, sent
):
    def die(*_):
        raise Killed

    define("POST", requires_approval=False, honours_idempotency_key=honours)
    lab.model.script(call("erp", amount=5), complete())
    run_id = lab.launch(tools=tools("erp"))
    with monkeypatch.context() as patch:
        patch.setattr(http, "_result", die)
        with pytest.raises(Killed):
            lab.drain()
    lab.lapse_leases()
    settings.ALLOWED_PRIVATE_HOSTS = [outside.host] * reachable
    assert (lab.settle(run_id)["status"], len(outside.requests), len(outside.effects)) == (status, sent, 1)


def test_a_change_that_was_certainly_not_sent_is_only_a_failed_observation(lab, define, settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.ALLOWED_PRIVATE_HOSTS = [f"127.0.0.1:{deaf.getsockname()[1]}"]
        define("POST", f"http://{settings.ALLOWED_PRIVATE_HOSTS[0]}/pay", requires_approval=False)
        run = use(lab)
    step = lab.trace(run)[0]
    assert (run["status"], step["success"], "Not sent" in step["observation"]) == ("completed", False, True)


def test_a_private_address_is_refused_directly_and_through_a_redirect(outside, define, attempt):
    with OutsideServer() as unlisted:
        define("GET", unlisted.url, name="direct")
        define("GET")
        outside.script(redirect("/moved"), redirect(unlisted.url))
        for outcome, said in (attempt("direct"), attempt("erp")):
            assert (outcome, "STUDIO_ALLOWED_PRIVATE_HOSTS" in said) == ("failed", True)
        assert (len(outside.requests), unlisted.requests) == (2, [])


BOMB = gzip.compress(bytes(20_000_000))
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer(trickle=0.2), "within 1 second"),
        (Answer(BOMB, headers=GZIP), "larger than 5,000,000 bytes"),
        (Answer(bytes(5_000_001)), "larger than 5,000,000 bytes"),
        (Answer(gzip.compress(b"[1, 2]")[:-9], headers=GZIP), "broke"),
        (Answer(cut=3), "broke"),
        (redirect("/again"), "more than 5 times"),
        (redirect("file:///orders"), "cannot be called"),
        (Answer({"error": "No such order."}, 404), 'answered 404 Not Found: {"error":"No such order."}'),
    ],
)
def test_a_bad_answer_fails_a_read_with_its_cause(outside, define, attempt, answer, said):
    define(timeout_seconds=1)
    outside.respond_with(answer)
    outcome, result = attempt("erp")
    assert (outcome, said in result) == ("failed", True), result


def test_a_name_that_takes_too_long_to_look_up_is_given_up(define, attempt, monkeypatch):
    define("POST", timeout_seconds=1)
    done = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: done.wait(30))
    outcome, said = attempt("erp")
    done.set()
    assert (outcome, said.startswith("Not sent")) == ("failed", True)


def test_answers_of_every_kind_become_results(outside, define, attempt):
    define("POST")
    latin = {"Content-Type": "text/plain; charset=iso-8859-1"}
    expected = [
        (Answer(gzip.compress(b'\xef\xbb\xbf[{"a": 1.10}]'), headers=GZIP), [{"a": "1.10"}]),
        (Answer("", 204), {"status": 204}),
        (redirect("/orders/7", 303), {"status": 303, "location": "/orders/7"}),
        (Answer(b"caf\xe9", headers=latin), {"status": 200, "text": "café"}),
        (Answer(b"\x00\x01"), {"status": 200, "text": "(2 bytes that are not text)"}),
        (Answer("[" * 900 + "]" * 900), {"status": 200, "text": "[" * 900 + "]" * 900}),
        (Answer('{"a": "\\u0000"}'), {"a": "\ufffd"}),
    ]
    for answer, result in expected:
        outside.script(answer)
        assert attempt("erp") == ("succeeded", result)
    outside.script(Answer(status=201, cut=3))
    assert "accepted the call" in attempt("erp")[1]["note"]


def test_a_read_is_tried_again_after_a_broken_connection(outside, define, attempt):
    define()
    outside.script(Answer(hang_up=True))
    assert attempt("erp") == ("succeeded", {"ok": True})


def test_a_workflow_that_stops_on_a_skipped_call_says_that_it_may_have_happened(lab, outside, define):
    define("POST", requires_approval=False)
    outside.script(Answer(hang_up=True))
    run = lab.decide(lab.run(steps=[{"type": "action", "name": "pay", "action": "erp"}]), "skip")
    assert (run["status"], len(outside.effects)) == ("cancelled", 1)
    assert "may have taken effect" in run["stop_reason"]

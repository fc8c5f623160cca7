import pytest

from tests.lab import tools
from tests.model_server import call, complete
from tests.outside_server import Answer


@pytest.fixture
def erp(lab, outside):
    """Defines the tool `erp`, lets a model call it once, and gives the run."""

    def use(method="GET", path="/orders", arguments=None, **definition):
        url = path if "://" in path else outside.url + path
        body = {"name": "erp", "description": "Orders.", "kind": "http", "method": method, "url": url}
        lab.owner.post("/actions", body | definition, 201)
        return lab.run(call("erp", **arguments or {}), complete("Done."), tools=tools("erp"))

    return use


def test_a_placeholder_is_required_and_other_arguments_become_the_query(lab, outside, erp):
    outside.script(Answer('{"lines": [{"amount": 0.10}, {"amount": 12345678901234567.89}]}'))
    run = erp("GET", "/orders/{number}?v=2", {"number": "A/1 ?#", "state": ["open", "a&b=c"], "all": True})
    assert outside.requests[0].target == "/orders/A%2F1%20%3F%23?v=2&state=open&state=a%26b%3Dc&all=true"
    assert outside.requests[0].key is None
    assert lab.trace(run)[0]["observation"] == "lines:\namount\n0.10\n12345678901234567.89"
    offered = {tool["function"]["name"]: tool["function"] for tool in lab.model.requests[0]["tools"]}
    assert offered["erp"]["parameters"]["required"] == ["number"]


def test_a_change_waits_for_approval_and_sends_what_was_approved(lab, outside, erp):
    run = erp("POST", "/payments", {"amount": 500})
    assert (run["status"], outside.requests) == ("paused", [])
    assert lab.decide(run, "approve", arguments={"amount": 50})["status"] == "completed"
    assert [effect.json for effect in outside.effects] == [{"amount": 50}]
    assert outside.effects[0].key


def test_a_lost_answer_asks_a_person_and_a_retry_keeps_the_key(lab, outside, erp):
    outside.script(Answer(hang_up=True))
    run = erp("POST", requires_approval=False)
    assert ([review["kind"] for review in lab.reviews(run)], len(outside.requests)) == (["unknown_outcome"], 1)
    assert lab.decide(run, "retry")["status"] == "completed"
    assert (len(outside.requests), len(outside.effects)) == (2, 1)

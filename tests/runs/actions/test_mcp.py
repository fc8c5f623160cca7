import pytest

from tests.lab import tools
from tests.mcp_server import READS, HelpDesk
from tests.model_server import call, complete
from tests.outside_server import Answer, OutsideServer, redirect

KEY = "desk/key+0123456789"


@pytest.fixture(scope="module")
def running():
    with HelpDesk() as server:
        yield server


@pytest.fixture
def desk(running, settings):
    settings.ALLOWED_PRIVATE_HOSTS = [*settings.ALLOWED_PRIVATE_HOSTS, running.host]
    running.refunds, running.headers, running.handshake_only, running.fail_with = [], [], False, None
    return running


@pytest.fixture
def pick(desk, api, admin, owner):
    def pick_tools(*names, server=None, **definition):
        api(admin).post("/mcp-servers", {"name": "desk", "url": desk.url} | (server or {}), 201)
        return [api(owner).post("/actions", {"name": n, "kind": "mcp", "server": "desk"} | definition) for n in names]

    return pick_tools


@pytest.mark.parametrize("handshake_only", [False, True])
def test_a_reading_tool_runs_at_once_and_any_other_waits_for_approval(lab, desk, pick, handshake_only):
    desk.handshake_only = handshake_only
    assert [action["requires_approval"] for action in pick("find_ticket", "refund")] == [False, True]
    replies = call("find_ticket", number=7), call("refund", ticket=7, amount=12.5), complete()
    run = lab.run(*replies, tools=tools("find_ticket", "refund"))
    assert (run["status"], desk.refunds) == ("paused", [])
    run = lab.decide(run, "approve")
    assert (run["status"], desk.refunds) == ("completed", [(7, 12.5)])
    assert [step["observation"] for step in lab.trace(run)[:2]] == [
        "number: 7\nowed: 12345678901234567.10",
        "refunded: 12.5",
    ]
    assert any("mcp-session-id" in headers for headers in desk.headers) == handshake_only


def test_wrong_arguments_and_a_tools_error_are_observations(lab, desk, pick):
    pick("find_ticket", "refund")
    replies = call("refund", ticket="seven", amount=1), call("find_ticket", number=404), complete()
    run = lab.run(*replies, tools=tools("find_ticket", "refund"))
    wrong, failed, _ = lab.trace(run)
    assert (run["status"], wrong["success"], failed["success"]) == ("completed", False, False)
    assert "ticket: 'seven' is not of type 'integer'" in wrong["observation"]
    assert "There is no such ticket." in failed["observation"]


@pytest.mark.parametrize("handshake_only", [False, True])
def test_a_change_that_answers_too_late_is_put_to_a_person(lab, desk, pick, handshake_only):
    desk.handshake_only = handshake_only
    pick("refund", server={"timeout_seconds": 1}, requires_approval=False)
    run = lab.run(call("refund", ticket=1, amount=5, seconds=30), complete(), tools=tools("refund"))
    [review] = lab.reviews(run)
    assert (review["kind"], "within 1 second" in review["question"]) == ("unknown_outcome", True)
    assert (lab.decide(run, "happened")["status"], desk.refunds) == ("completed", [(1, 5)])


def test_a_workflows_decimal_is_sent_as_a_number_or_not_at_all(lab, desk, pick):
    pick("refund", requires_approval=False)
    step = {"type": "action", "name": "pay", "action": "refund", "arguments": {"ticket": "7", "amount": 12.5}}
    assert (lab.run(steps=[step])["status"], desk.refunds) == ("completed", [(7, 12.5)])
    too_fine = {"arguments": {"ticket": 7, "amount": "12345678901234567.1"}}
    assert "more digits" in str(lab.owner.post("/actions/refund/try", too_fine, 422))


def test_slow_and_huge_answers_fail_a_read(pick, attempt, monkeypatch):
    pick("export", server={"timeout_seconds": 1})
    assert attempt("export", seconds=30) == ("failed", "The answer did not come within 1 second.")
    monkeypatch.setattr("runs.actions.mcp_client.LARGEST_ANSWER", 50_000)
    assert attempt("export", characters=60_000) == ("failed", "The answer is larger than 50,000 bytes.")


@pytest.mark.parametrize(("status", "outcome"), [(401, "failed"), (504, "unknown")])
def test_only_a_clear_refusal_counts_as_failure(desk, pick, attempt, status, outcome):
    pick("refund")
    desk.fail_with = status
    found, said = attempt("refund", ticket=1, amount=5)
    assert (found, str(status) in said) == (outcome, True)


def test_a_server_that_is_no_longer_allowed_gets_nothing(desk, pick, attempt, settings):
    pick("refund")
    settings.ALLOWED_PRIVATE_HOSTS, desk.headers = [], []
    outcome, said = attempt("refund", ticket=1, amount=5)
    assert (outcome, said.startswith("Not sent."), desk.headers) == ("failed", True, [])


def test_its_secret_is_sent_and_masked(desk, pick, attempt, api, admin):
    api(admin).post("/secrets", {"name": "desk", "value": KEY, "hosts": [desk.host]})
    pick("who_am_i", server={"headers": [{"name": "Authorization", "value": "Bearer", "secret": "desk"}]})
    for fail in (False, True):
        assert "Bearer [secret]" in str(attempt("who_am_i", fail=fail))
    assert {headers["authorization"] for headers in desk.headers} == {f"Bearer {KEY}"}


def test_a_run_keeps_the_schema_of_its_launch_and_a_tool_that_starts_changing_needs_approval(
    lab, desk, pick, api, admin
):
    def balance(account: str) -> str:
        return "12"

    def changed(account: str, currency: str = "EUR") -> str:
        return "12"

    desk.sdk.add_tool(balance, annotations=READS)
    pick("balance")
    lab.model.script(complete())
    run_id = lab.launch(tools=tools("balance"))
    desk.sdk.remove_tool("balance")
    desk.sdk.add_tool(changed, name="balance")
    api(admin).post("/mcp-servers/desk/refresh")
    lab.settle(run_id)
    assert "account" in str(lab.model.requests[0]["tools"])
    assert "currency" not in str(lab.model.requests[0]["tools"])
    assert lab.owner.get("/actions/balance")["requires_approval"]

    desk.sdk.remove_tool("balance")
    api(admin).post("/mcp-servers/desk/refresh")
    assert "no longer offers" in str(lab.owner.post("/runs", {"objective": "Go.", "tools": tools("balance")}, 422))


def test_only_a_server_that_answers_as_one_is_saved(api, admin, outside):
    def refusal(answer):
        outside.respond_with(answer)
        return str(api(admin).post("/mcp-servers", {"name": "desk", "url": outside.url}, 422))

    assert "did not answer as an MCP server" in refusal(Answer("<html>Welcome</html>"))
    assert "401 Unauthorized" in refusal(Answer(status=401))
    assert "connection broke" in refusal(Answer(hang_up=True))
    with OutsideServer() as unlisted:
        assert "private network" in refusal(redirect(unlisted.url, 307))
        assert unlisted.requests == []
    assert api(admin).get("/mcp-servers")["count"] == 0


def test_admins_keep_servers_and_owners_pick_from_them(desk, pick, api, admin, owner, outsider):
    pick("refund")
    api(owner).post("/mcp-servers", {"name": "mine", "url": desk.url}, 403)
    api(outsider).get("/mcp-servers/desk", 404)
    api(outsider).post("/actions", {"name": "refund", "kind": "mcp", "server": "desk"}, 422)
    api(owner).post("/actions", {"name": "other", "kind": "mcp", "server": "desk"}, 422)
    api(admin).delete("/mcp-servers/desk", 409)
    api(owner).delete("/actions/refund")
    api(admin).delete("/mcp-servers/desk", 204)

import pytest

from runs.models import Month
from studio.core.fields import json_text
from tables.models import Change, Table
from tests.desk import reconcile
from tests.lab import tools
from tests.mcp_server import HelpDesk
from tests.model_server import call, complete, prose

ROW = {"ref": "A1", "amount": "5.00"}


@pytest.fixture
def web_tools(lab, outside):
    for name, method in [("look_up", "GET"), ("pay", "POST")]:
        tool = {"name": name, "kind": "http", "method": method, "url": outside.url, "requires_approval": False}
        lab.owner.post("/actions", tool)


def test_a_trial_and_the_cases_that_it_calls_touch_no_table_and_no_server(lab, outside, web_tools):
    lab.findings(requires_approval=False)
    steps = [
        {"type": "action", "name": "log", "action": "log_finding", "arguments": {"rows": [ROW]}},
        {"type": "action", "name": "read", "action": "look_up"},
        {"type": "action", "name": "send", "action": "pay"},
    ]
    lab.publish("inner", {"steps": steps})
    lab.owner.post("/actions", {"name": "inner", "kind": "case", "case": "inner", "requires_approval": False})
    replies = [call("log_finding", rows=[ROW]), call("look_up"), call("pay", ref="A1"), call("inner"), complete()]
    run = lab.run(*replies, tools=tools("log_finding", "look_up", "pay", "inner"), trial=True)
    assert run["status"] == "completed"
    assert [each.split(" to ")[0] for each in run["writes"]] == [
        f"Not made, in a trial: {effect}" for effect in ["Write 1 row in findings", "Send GET", "Send POST"] * 2
    ]
    assert (outside.requests, lab.rows(), Change.objects.count()) == ([], [], 0)


def test_read_only_calls_are_made_only_when_allowed(lab, outside, web_tools):
    lab.run(call("look_up"), call("pay"), complete(), tools=tools("look_up", "pay"), trial=True, allow_reads=True)
    assert [each.method for each in outside.requests] == ["GET"]
    lab.owner.post("/runs", {"objective": "Pay.", "allow_reads": True}, 422)


def test_a_trial_calls_no_mcp_server(lab, api, admin, settings):
    with HelpDesk() as desk:
        settings.ALLOWED_PRIVATE_HOSTS = [*settings.ALLOWED_PRIVATE_HOSTS, desk.host]
        api(admin).post("/mcp-servers", {"name": "desk", "url": desk.url})
        for name in ("find_ticket", "refund"):
            lab.owner.post("/actions", {"name": name, "kind": "mcp", "server": "desk"})
        desk.headers.clear()
        replies = call("find_ticket", number=7), call("refund", ticket=7, amount=12.5), complete()
        run = lab.decide(lab.run(*replies, tools=tools("find_ticket", "refund"), trial=True), "approve")
    assert (run["status"], len(run["writes"]), desk.headers, desk.refunds) == ("completed", 2, [], [])


def test_a_trial_carries_nothing_forward(lab):
    carry = {"carry_forward": {"table": "open_items", "period": "2026-03-31"}}
    desk = reconcile(lab, "ref,amount / A,1.00 / B,2.00", "ref,amount / A,1.00", resolve=carry, trial=True)
    assert desk.sign_off()["writes"] == ["Not made, in a trial: Carry 1 open item forward in open_items"]
    assert not Table.objects.exists()


def test_a_key_is_refused_if_the_table_or_the_trial_has_it(lab):
    lab.owner.post("/tables", {"name": "paid", "columns": [{"name": "ref", "type": "text"}], "key": ["ref"]})
    lab.owner.post("/tables/paid/rows", {"rows": [{"ref": "old"}]})
    lab.owner.post("/actions", {"name": "mark", "kind": "table_write", "table": "paid", "requires_approval": False})
    marks = [call("mark", rows=[{"ref": ref}]) for ref in ("old", "new", "new", "newer")]
    run = lab.run(*marks, complete(), tools=tools("mark"), trial=True)
    assert [each["success"] for each in lab.trace(run)] == [False, True, False, True, True]
    assert len(lab.rows("paid")) == 1


class Player:
    def __init__(self, lab, content, **options):
        lab.owner.post("/cases", {"slug": "draft", "name": "Draft", "content": content})
        self.lab, self.run = lab, lab.owner.post("/cases/draft/trials", {"by_hand": True, **options}, 201)
        self.run = lab.settle(self.run["id"])

    @property
    def turn(self):
        return self.lab.owner.get(f"/runs/{self.run['id']}/turn")

    def play(self, action="", text="", **arguments):
        self.lab.owner.post(f"/turns/{self.turn['id']}", {"action": action, "arguments": arguments, "text": text})
        self.run = self.lab.settle(self.run["id"])
        return self.run


def test_stepping_through_needs_no_connection_and_keeps_memory(lab):
    lab.org.connections.all().delete()
    player = Player(lab, {"objective": "Remember a code.", "llm_budget": {"max_cost_usd": "0.01"}})
    first = player.turn
    assert (player.run["status"], lab.reviewer.get("/reviews")["count"]) == ("paused", 0)
    player.play("__store_memory__", key="code", value="XK-42")
    lab.owner.post(f"/turns/{first['id']}", {"action": "__complete__"}, 409)
    lab.reviewer.post(f"/turns/{player.turn['id']}", {"action": "__complete__"}, 403)
    player.play("__retrieve_memory__", key="code")
    assert "XK-42" in player.turn["messages"][-1]["content"]
    run = player.play("__complete__", answer="XK-42")
    assert (run["status"], run["answer"], run["usage"]["llm_calls"]) == ("completed", "XK-42", 3)
    lab.owner.get(f"/runs/{run['id']}/turn", 404)


@pytest.mark.parametrize("action_format", ["tools", "json"])
def test_a_person_sees_what_a_model_sees_compaction_included(lab, action_format):
    lab.connect(context_window=4096, action_format=action_format)
    rows = lab.upload("ref,note\n" + "\n".join(f"R{n},a note about item {n * 7919}" for n in range(600)))
    content = {"objective": f"Read {rows}.", "tools": tools("read_document"), "max_iterations": 9}
    content["context_window_strategy"] = "summarize"
    lab.org.monthly_cap_nano = 0
    lab.org.save()
    player, seen = Player(lab, content), []
    while player.run["status"] == "paused":
        seen.append(turn := player.turn)
        if turn["wants_summary"]:
            player.play(text="Nothing odd so far.")
        else:
            player.play("read_document", document=f"doc:{rows}", offset=len(seen) * 40, limit=40)
    assert player.run["status"] == "max_iterations"
    assert any(each["wants_summary"] for each in seen)
    assert "[Cut:" in seen[1]["messages"][-1]["content"]
    assert (player.run["usage"]["charged_usd"], Month.objects.count(), lab.model.requests) == ("0.00", 0, [])

    lab.org.monthly_cap_nano = None
    lab.org.save()
    for number, turn in enumerate(seen, 1):
        arguments = {"document": f"doc:{rows}", "offset": number * 40, "limit": 40}
        reading = {
            "tools": call("read_document").using(raw_arguments=json_text(arguments)),
            "json": prose(json_text({"thought": "", "action": "read_document", "action_input": arguments})),
        }
        lab.model.script(prose("Nothing odd so far.") if turn["wants_summary"] else reading[action_format])
    calls = lab.owner.get(f"/runs/{lab.run(**content)['id']}/calls")["items"]
    assert [each["segments"] for each in calls] == [each["segments"] for each in seen]
    assert lab.model.requests[0]["messages"] == seen[0]["messages"]


@pytest.mark.parametrize("cap", [{"max_llm_calls": 1}, {"max_input_tokens": 1000}, {"max_cost_usd": "0.00045"}])
def test_caps_stop_a_person_as_they_would_a_model(lab, cap):
    run = Player(lab, {"objective": "Count.", "llm_budget": cap}).play("__log_progress__", message="One.")
    assert run["status"] == "budget_exceeded"
    assert next(iter(cap)) in run["stop_reason"]


def test_a_person_plays_each_agent_of_a_workflow(lab):
    fields = [{"name": "total", "type": "number"}]
    steps = [
        {"type": "agent", "name": "add", "objective": "Add up.", "answer_fields": fields},
        {"type": "agent", "name": "tell", "objective": "Report @add.total."},
    ]
    player = Player(lab, {"steps": steps}, model="claude-3-haiku", context_window=8000)
    player.play("__complete__", answer={"total": "many"})
    assert "Not accepted" in player.turn["messages"][-1]["content"]
    assert player.play("__complete__", answer={"total": 12})["status"] == "paused"
    assert "12" in player.turn["messages"][1]["content"]
    assert player.play("__complete__", answer="Twelve.")["status"] == "completed"

import pytest

from runs.models import Call
from runs.past_prompts import messages_of
from tests.lab import tools
from tests.model_server import call, complete, error, prose

ROWS = "ref,supplier,amount\n" + "".join(f"R{n:05},Supplier {n * 7919 % 1000} Ltd,{n * 37}.25\n" for n in range(800))


def told(messages):
    return [(each["role"], each.get("content") or "", each.get("tool_calls")) for each in messages]


@pytest.mark.parametrize("strategy", ["full", "sliding_window", "token_aware", "summarize"])
def test_every_prompt_and_each_beginning_of_it_is_shown_as_it_was_sent(lab, strategy):
    document = lab.upload(ROWS)
    reads = [call("read_document", document=document, offset=n * 20, limit=20) for n in range(30)]
    match = call("matcher", sources=dict.fromkeys("ab", f"doc:{document}"), passes=[{"match_on": ["ref"]}])
    odd = [match, error(500), call("__pause_for_human__", question="Which?"), call("no_such_tool"), prose("Hm.")]
    turns = iter([*reads[:2], *odd, *reads[2:], complete()])
    lab.model.respond_with(lambda request: next(turns) if "tools" in request else prose("A summary."))
    limit = {} if strategy == "full" else {"max_context_tokens": 5000}
    content = {"context_window_strategy": strategy, "max_iterations": 50, **limit}
    run = lab.run(objective=document, tools=tools("read_document", "matcher"), **content)
    assert lab.decide(run, "answer", text="The first.")["status"] == "completed"
    assert ("Earlier steps were compacted" in lab.sent()) == (strategy != "full")
    for made, request in zip(Call.objects.select_related("run"), lab.model.requests, strict=True):
        for first in (None, 1, 3, 8):
            assert told(messages_of(made, first)) == told(request["messages"][:first])


def test_the_pages_of_a_long_prompt_hold_all_of_it(lab, signed_in, owner):
    notes = [call("__log_progress__", message=f"Note {n}.") for n in range(70)]
    run = lab.run(*notes, complete(), context_window_strategy="full", max_iterations=80)
    path = f"/runs/{run['id']}/steps/71/prompt"
    pages = [signed_in(owner).get(path, {"page": number}).context["page"] for number in (1, 2, 3)]
    assert told(message for page in pages for message in page) == told(lab.model.requests[-1]["messages"])
    assert [(bool(page.next_url), page.total) for page in pages] == [(True, None), (True, None), (False, 142)]

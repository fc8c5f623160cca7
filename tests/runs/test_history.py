import json
import os
import re
from itertools import pairwise

import pytest

from tests.lab import tools
from tests.model_server import call, complete, error, input_tokens, prose

ROWS = "ref,supplier,amount\n" + "".join(f"R{n:05},Supplier {n * 7919 % 1000} Ltd,{n * 37}.25\n" for n in range(14_000))
COMPACT = {"context_window_strategy": "token_aware", "max_context_tokens": 4000, "max_iterations": 300}


@pytest.fixture
def reader(lab):
    """Runs an agent that reads that many pages, then sends the other replies."""
    document = lab.upload(ROWS)

    def read(pages, *then, limit=65, using=lambda n: {}, **content):
        replies = [
            call("read_document", document=document, offset=n * limit, limit=limit).using(**using(n))
            for n in range(pages)
        ]
        return lab.run(*replies, *then, objective=f"OBJECTIVE {document}", tools=tools("read_document"), **content)

    return read


def repeated_share(requests):
    texts = [json.dumps([request["tools"], request["messages"]]) for request in requests]
    shared = sum(len(os.path.commonprefix(pair)) for pair in pairwise(texts))  # noqa: RUF071
    return shared / sum(map(len, texts))


def test_a_long_run_stays_within_its_limit_and_keeps_its_prefix(lab, reader):
    lab.model.count_tokens = False
    run = reader(200, complete(), **COMPACT | {"max_context_tokens": 16_000})
    assert (run["status"], run["iterations"]) == ("completed", 201)
    assert max(map(input_tokens, lab.model.requests[::7])) <= 16_000
    assert repeated_share(lab.model.requests) >= 0.8
    assert re.search(r"Steps 1-\d+: read_document ok x\d+", lab.sent())
    assert "R00000" in lab.trace(run)[0]["observation"]


@pytest.mark.parametrize("model", ["openai/gpt-4", "openai/homemade"])
@pytest.mark.parametrize("action_format", ["tools", "json"])
def test_default_settings_fit_the_smallest_window_without_compacting(lab, reader, model, action_format):
    prices = {"input_cost_per_million": 0, "output_cost_per_million": 0}
    lab.connect(model, context_window=8192, action_format=action_format, **prices)
    wordy = call("__store_memory__", key="k", value="long " * 3000).using(text="thinking " * 500)
    run = reader(8, wordy, complete(), limit=1000, using=lambda n: {"text": "Let me see. " * 300})
    assert run["status"] == "completed"
    assert max(map(input_tokens, lab.model.requests)) <= 4096
    assert "compacted." not in lab.sent().replace("cut or compacted", "")


def test_a_cut_result_is_whole_on_the_run_and_can_be_paged_through(lab, reader):
    def follow_the_marker(request):
        more = re.search(r"iteration=(\d+) offset=(\d+)", request["messages"][-1]["content"])
        return call("__read_result__", iteration=int(more[1]), offset=int(more[2])) if more else complete()

    lab.model.respond_with(follow_the_marker)
    run = reader(1, limit=500)
    first = lab.model.requests[1]["messages"][-1]["content"]
    assert "count: 14000; offset: 0; rows: 500 items" in first
    assert "R00499" not in first
    assert "R00499" in lab.trace(run)[0]["observation"]
    assert re.findall(r"R\d{5}", lab.sent()) == [f"R{n:05}" for n in range(500)]


def test_a_result_too_large_for_a_row_is_kept_in_a_file(lab):
    document = lab.upload("ref,text\n" + "".join(f"R{n},{'some words ' * 40}END{n}\n" for n in range(1000)))
    read = call("read_document", document=document, limit=1000)
    run = lab.run(read, complete(), objective=document, tools=tools("read_document"))
    assert lab.trace(run)[0]["observation"].endswith("END999")
    assert input_tokens(lab.model.requests[-1]) < 3500


def test_full_never_compacts_and_ends_when_it_cannot_fit(lab, reader):
    run = reader(40, **COMPACT | {"context_window_strategy": "full"})
    assert run["status"] == "context_overflow"
    assert "R00000" in lab.sent()
    assert input_tokens(lab.model.requests[-1]) <= 4000


def test_a_sliding_window_keeps_the_newest_steps(lab, reader):
    reader(9, complete(), limit=1, context_window_strategy="sliding_window", sliding_window_steps=4)
    assert max(sum(m["role"] == "tool" for m in request["messages"]) for request in lab.model.requests) == 4
    assert "R00008" in lab.sent()
    assert "R00000" not in lab.sent()


def test_summaries_are_budgeted_and_replace_old_steps(lab):
    document, turns = lab.upload(ROWS), []

    def answer(request):
        if "tools" not in request:
            return prose("SUMMARY of the pages")
        turns.append(request)
        return (
            call("read_document", document=document, offset=len(turns) * 20, limit=20)
            if len(turns) < 15
            else complete()
        )

    lab.model.respond_with(answer)
    run = lab.run(
        objective=document, tools=tools("read_document"), **COMPACT | {"context_window_strategy": "summarize"}
    )
    assert (run["status"], run["iterations"]) == ("completed", 15)
    assert run["usage"]["llm_calls"] == len(lab.model.requests) > 15
    assert "SUMMARY of the pages" in lab.sent()
    for made, request in zip(lab.owner.get(f"/runs/{run['id']}/calls")["items"], lab.model.requests, strict=True):
        shown = lab.owner.get(f"/runs/{run['id']}/calls/{made['id']}/prompt")["messages"]
        assert [m.get("content") or "" for m in shown] == [m.get("content") or "" for m in request["messages"]]


def test_peoples_instructions_outlive_compaction(lab, reader):
    lab.model.script(call("__pause_for_human__", question="Which?"))
    run = lab.decide(reader(30, complete(), **COMPACT), "answer", text="KEEP THIS")
    assert run["status"] == "completed"
    assert all(text in lab.sent() for text in ("KEEP THIS", "OBJECTIVE", "compacted"))


@pytest.mark.parametrize(("refusals", "status"), [(1, "completed"), (2, "context_overflow")])
def test_an_overflow_reported_by_the_provider_is_retried_once(lab, reader, refusals, status):
    too_long = error(400, message="This model's maximum context length is 4097 tokens.")
    run = reader(4, *[too_long] * refusals, complete(), context_window_strategy="token_aware")
    assert run["status"] == status
    assert input_tokens(lab.model.requests[5]) < input_tokens(lab.model.requests[4]) / 2


def test_thinking_blocks_come_back_unchanged_until_the_prefix_changes(lab, reader):
    lab.connect("anthropic/claude-sonnet-4-5")
    lab.model.script(call("__pause_for_human__", question="Go?").using(thinking="FIRST THOUGHT"))
    run = reader(12, complete(), limit=20, using=lambda n: {"thinking": f"thought {n}"}, **COMPACT)
    assert lab.decide(run, "answer", text="Yes.")["status"] == "completed"
    assert '"signature"' in lab.sent(1)
    assert "FIRST THOUGHT" in lab.sent(1)
    assert "cache_control" in lab.sent(1)
    first_compacted = next(n for n in range(14) if "compacted" in lab.sent(n))
    assert '"signature"' not in lab.sent(first_compacted)
    assert '"signature"' in lab.sent(first_compacted + 1)


def test_long_thinking_gives_way_before_a_run_under_full_overflows(lab, reader):
    lab.connect("anthropic/claude-sonnet-4-5", context_window=8192)
    run = reader(9, complete(), using=lambda n: {"thinking": "Let me think. " * 300})
    assert run["status"] == "completed"
    assert "R00000" in lab.sent()


def test_the_smallest_window_still_answers_calls_that_were_not_run(lab, reader):
    lab.connect("openai/gpt-4")
    others = (call("__log_progress__", message="Next."),) * 2
    assert reader(9, complete(), using=lambda n: {"more_calls": others})["status"] == "completed"
    assert lab.sent().count("not run") == 18


def test_compaction_heeds_a_provider_that_counts_more_than_its_tokenizer(lab):
    counts = []

    def answer(request):
        counts.append(input_tokens(request) * 7 // 5)
        return call("__log_progress__", message=f"{len(counts)} " * 50).using(usage=(counts[-1], 10))

    lab.model.respond_with(answer)
    lab.run(**COMPACT | {"max_iterations": 25})
    assert 2500 < max(counts) <= 4000

"""Whatever the history, window, budget, tokenizer and provider: the prompt fits, and no cap is crossed."""

import json
import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.context.compaction import next_view
from runs.context.history import Entry, Frame, Sizes, View
from runs.context.prompt import History
from runs.context.results import bounded, render
from runs.models import Call
from runs.spend.months import month_totals
from studio.core.budgeter.tokens import tokenizer_for
from studio.core.money import to_nano
from tests.model_server import call, complete, error, hang_up, input_tokens, prose, reply_cap

TOKENIZER = tokenizer_for("gpt-4o")
STRATEGIES = ["full", "token_aware", "sliding_window", "summarize"]
words = st.builds(lambda word, n: word * n, st.sampled_from(["pay ", "9", "é漢", '"\n', " "]), st.integers(1, 1500))


def entry(number, size, note):
    function = {"name": "read", "arguments": "{}"}
    reply = {"role": "assistant", "content": "", "tool_calls": [{"id": f"c{number}", "function": function}]}
    result, note = f"RESULT{number}." + " row" * size, f"NOTE{number}." * note
    return Entry(number, "read", True, reply, result, note, False, Sizes.of(reply, result, note, TOKENIZER))


@given(
    st.lists(st.tuples(st.integers(0, 500), st.sampled_from([False] * 9 + [True])), min_size=1, max_size=60),
    st.sampled_from(STRATEGIES[1:]),
    st.integers(2500, 8000),
    st.integers(1, 12),
)
def test_compaction_keeps_what_matters_and_seldom_changes_the_prefix(turns, strategy, trigger, window_steps):
    sizes = {"limit": trigger, "trigger": trigger, "tool_outputs": 2000, "result_bound": 500, "echo_bound": 100}
    head = {"system": "S", "opening": "OBJECTIVE", "tools": None, "reply_schema": None, "head": {"objective": 100}}
    history = History(Frame(**head, **sizes, tokenizer=TOKENIZER, strategy=strategy, window_steps=window_steps))
    view, before = View(), []
    for number, (size, note) in enumerate(turns, 1):
        history.entries.append(entry(number, size, note))
        last, view = view, next_view(history, view, trigger)
        messages = history.messages(view)
        text = json.dumps(messages)
        assert history.size(view) < trigger
        assert all(kept in text for kept in ("OBJECTIVE", f"RESULT{number}.", *(e.note for e in history.entries)))
        asked = [each["id"] for message in messages for each in message.get("tool_calls", [])]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        if view == last:
            assert messages[: len(before)] == before
        elif history.size(last) >= trigger:
            assert history.size(view) <= trigger // 2
        before = messages


@given(
    st.one_of(words, st.dictionaries(words, st.one_of(words, st.lists(words, max_size=3)), max_size=3)),
    st.integers(100, 2000),
)
def test_no_result_passes_its_bound(result, bound):
    assert TOKENIZER.count(bounded(result, render(result), 999, bound, TOKENIZER)) <= bound


replies = st.one_of(
    st.builds(lambda key, value: call("__store_memory__", key=key, value=value), st.sampled_from("ab"), words),
    st.builds(lambda key: call("__retrieve_memory__", key=key), st.sampled_from("ab")),
    st.builds(lambda text: call("__log_progress__", message=text).using(no_usage=True), words),
    st.builds(prose, words),
    st.sampled_from([error(500), error(429), hang_up()]),
)
budgets = st.fixed_dictionaries(
    {},
    optional={
        "max_llm_calls": st.integers(0, 12),
        "max_input_tokens": st.integers(0, 60_000),
        "max_output_tokens": st.integers(0, 20_000),
        "max_cost_usd": st.decimals("0", "0.4", places=3).map(str),
    },
)


@pytest.mark.parametrize(
    ("model", "density"), [("openai/gpt-4o-mini", 1), ("openai/homemade", 1.7), ("anthropic/homemade", 1.2)]
)
@settings(max_examples=12)
@given(
    script=st.lists(replies, min_size=4, max_size=14),
    budget=budgets,
    window=st.sampled_from([8192, 9000, 16_000]),
    strategy=st.sampled_from(STRATEGIES),
    month_left=st.decimals("0.05", "1", places=2),
)
def test_no_request_passes_its_window_and_no_cap_is_crossed(
    lab, model, density, script, budget, window, strategy, month_left
):
    lab.connect(model, context_window=window, output_reserve=4096, input_cost_per_million=3, output_cost_per_million=15)
    lab.org.monthly_cap_nano = month_totals(lab.org)[0] + to_nano(month_left)
    lab.org.save()
    left, billed = list(script), []

    def provider(request):
        reply = left.pop(0) if left else complete()
        # As a provider that counts more densely than we do, and always uses the whole reply cap.
        usage = math.ceil(input_tokens(request) * density), reply_cap(request)
        assert sum(usage) <= window
        billed.append((0, 0) if reply in (error(500), error(429)) else usage)
        return reply.using(usage=usage)

    lab.model.respond_with(provider)
    seen = len(lab.model.requests)
    run = lab.run(llm_budget=budget, context_window_strategy=strategy, max_iterations=20)
    assert len(billed) == len(lab.model.requests) - seen == run["usage"]["llm_calls"]
    sent, received = sum(each[0] for each in billed), sum(each[1] for each in billed)
    cost = Decimal(sent * 3 + received * 15) / 10**6
    for name, used in zip(budget_names(), (len(billed), sent, received, cost), strict=True):
        assert used <= Decimal(budget.get(name, "inf"))
    assert cost <= Decimal(run["usage"]["cost_usd"]) <= month_left
    assert month_totals(lab.org)[1] == 0
    assert not Call.objects.filter(state="reserved").exists()


def budget_names():
    return "max_llm_calls", "max_input_tokens", "max_output_tokens", "max_cost_usd"

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.core.budgeter.allocation import Allocation, allocate
from studio.core.budgeter.limits import model_limits
from studio.core.budgeter.registry import chat_models


@pytest.mark.parametrize(
    ("model", "window", "reserve", "source"),
    [
        ("gpt-4o-mini", 128_000, 16_384, "registry"),
        ("GPT-4o-Mini", 128_000, 16_384, "registry"),
        ("gateway/openai/gpt-4o-mini", 128_000, 16_384, "registry"),
        ("ollama_chat/llama3", 8_192, 4_096, "registry"),
        ("gpt-4-turbo-invented", 128_000, 4_096, "table"),
        ("gpt-4-invented", 8_192, 4_096, "table"),
        ("gpt-4.1-nano-invented", 1_047_576, 32_768, "table"),
        ("azure/gpt-5-invented", 272_000, 32_768, "table"),
        ("anthropic/claude-3-5-invented", 200_000, 8_192, "table"),
        ("claude-sonnet-9", 128_000, 8_000, "default"),
        ("sample_spec", 128_000, 8_000, "default"),
    ],
)
def test_limits_come_from_the_registry_then_the_table_then_the_default(model, window, reserve, source):
    limits = model_limits(model)
    assert (limits.model_limit, limits.output_reserve, limits.source) == (window, reserve, source)


def test_a_connections_own_settings_win():
    limits = model_limits("gpt-4o-mini", context_window=20_000, output_reserve=1_000)
    assert (limits.model_limit, limits.output_reserve, limits.source) == (20_000, 1_000, "connection")


def test_an_alias_has_the_limits_of_its_model():
    assert model_limits("bedrock/claude-opus-latest").source == "registry"


def test_tool_calls_are_native_unless_the_registry_says_otherwise():
    without = next(name for name, entry in chat_models().items() if entry.get("supports_function_calling") is False)
    assert not model_limits(without).native_tools
    assert model_limits("openai/unheard-of").native_tools


def test_default_segments_leave_the_rest_to_history():
    allocation = allocate(model_limits("gpt-4o-mini"))
    assert (allocation.usable, allocation.allocation.history) == (111_616, 84_616)
    assert Allocation.model_validate_json(allocation.model_dump_json()) == allocation


def test_every_chat_model_has_room_for_history():
    assert [name for name in chat_models() if allocate(model_limits(name)).allocation.history <= 0] == []


@given(st.integers(2, 3_000_000), st.none() | st.integers(1, 10**7), st.none() | st.integers(1, 10**7))
def test_segments_add_up_to_a_limit_that_leaves_room_for_the_reply(window, reserve, most):
    allocation = allocate(model_limits("x", context_window=window), output_reserve=reserve, max_context_tokens=most)
    assert sum(allocation.allocation.model_dump().values()) == allocation.limit <= (most or window)
    assert allocation.trigger <= allocation.limit <= window - allocation.output_reserve
    assert 0 < allocation.output_reserve <= window / 2
    assert allocation.allocation.history > 0


def test_a_chosen_segment_takes_its_tokens_from_history():
    assert allocate(model_limits("gpt-4o-mini"), segments={"rules": 1_500}).allocation.history == 83_616


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"threshold": 0}, "threshold"),
        ({"threshold": float("nan")}, "threshold"),
        ({"output_reserve": -1}, "output reserve"),
        ({"max_context_tokens": 0}, "context limit"),
        ({"segments": {"history": 5}}, "not a segment"),
        ({"segments": {"rules": -5}}, "negative"),
        ({"segments": {"rules": 200_000}}, "no room for history"),
    ],
)
def test_impossible_settings_are_refused_in_words(settings, words):
    with pytest.raises(ValueError, match=words):
        allocate(model_limits("gpt-4o-mini"), **settings)


@pytest.mark.parametrize(
    ("tokens", "remaining", "compacts", "overflows"),
    [(7_999, 2_001, False, False), (8_000, 2_000, True, False), (10_000, 0, True, False), (10_001, 0, True, True)],
)
def test_the_report_places_a_prompt_against_threshold_and_window(tokens, remaining, compacts, overflows):
    report = allocate(model_limits("x", context_window=18_000)).report(tokens)
    assert report["utilization"] == tokens / 10_000
    assert (report["remaining"], report["needs_compaction"], report["overflow"]) == (remaining, compacts, overflows)

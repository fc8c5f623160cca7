from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.core.budgeter import prices as prices_module
from studio.core.budgeter.prices import Prices, Rates, Usage, model_prices
from studio.core.budgeter.registry import chat_models

RATE = st.decimals(0, 1000, places=9)
COUNT = st.integers(0, 2000)


@st.composite
def tiered_prices(draw):
    starts = [0, *sorted(draw(st.sets(st.integers(1, 2000), max_size=3)))]
    names = ("input", "output", "cache_read", "cache_write")
    return Prices(tiers=[Rates(above=start, **{name: draw(RATE) for name in names}) for start in starts])


def test_cache_writes_are_charged_at_their_own_rate():
    usage = Usage(input_tokens=12_307, output_tokens=550, cache_write_tokens=12_304)
    assert model_prices("anthropic/claude-sonnet-4-5").cost(usage) == 54_399_000
    assert model_prices("anthropic/claude-sonnet-4-5", Decimal(6), Decimal(30)).cost(usage) == 2 * 54_399_000


def test_a_fraction_of_a_nano_dollar_is_rounded_up():
    assert Prices.flat(Decimal("0.0001"), Decimal(0)).cost(Usage(1, 0)) == 1


def test_a_long_prompt_moves_the_whole_call_to_the_dearer_tier():
    prices = model_prices("gemini/gemini-2.5-pro")
    assert prices.cost(Usage(200_000, 1_000)) == 200_000 * 1_250 + 1_000 * 10_000
    assert prices.cost(Usage(200_001, 1_000)) == 200_001 * 2_500 + 1_000 * 15_000


def test_tiers_listed_as_ranges_count_too():
    prices = model_prices("dashscope/qwen-flash")
    assert prices.cost(Usage(300_000, 0)) == 300_000 * 250


def test_an_announced_price_applies_from_its_day(monkeypatch):
    changes = [
        {"effective_at": "2001-01-01T00:00:00Z", "input_cost_per_token": 2e-6},
        {"effective_at": "2999-01-01T00:00:00Z", "input_cost_per_token": 3e-6},
    ]
    entry = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6, "scheduled_pricing": changes}
    monkeypatch.setattr(prices_module, "chat_models", lambda: {"rising": entry})
    assert model_prices("rising").cost(Usage(1, 0)) == 2_000


@pytest.mark.parametrize("model", ["claude-sonnet-9", "gpt-4o-invented", "openai/smol", "paid/ollama/llama3"])
def test_an_invented_model_has_no_price(model):
    assert model_prices(model) is None
    assert model_prices(model, input_per_million=Decimal(1)) is None


def test_a_connections_own_prices_win_even_when_zero():
    assert model_prices("gpt-4o-mini", Decimal(0), Decimal(0)).worst_case(1000, 1000) == 0
    assert model_prices("gpt-4o-mini", None, Decimal(2)).cost(Usage(1, 1)) == 150 + 2_000


def test_every_listed_price_survives_being_stored():
    priced = list(filter(None, map(model_prices, chat_models())))
    assert len(priced) > 1000
    assert all(Prices.model_validate_json(prices.model_dump_json()) == prices for prices in priced)


@given(tiered_prices(), st.builds(Usage, COUNT, COUNT, COUNT, COUNT), COUNT, COUNT)
def test_no_usage_costs_more_than_the_worst_case_of_larger_counts(prices, usage, more_input, more_output):
    exact = prices.worst_case(usage.input_tokens, usage.output_tokens)
    larger = prices.worst_case(usage.input_tokens + more_input, usage.output_tokens + more_output)
    assert 0 <= prices.cost(usage) <= exact <= larger

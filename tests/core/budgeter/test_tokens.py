import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.core.budgeter import tokens
from studio.core.budgeter.tokens import tokenizer_for

TOKENIZER = tokenizer_for("gpt-4o-mini")


@pytest.mark.parametrize(
    ("model", "exact"),
    [("openai/GPT-4o", True), ("azure/gpt-4", True), ("claude-sonnet-4-5", False), ("ollama_chat/gpt-oss-20b", False)],
)
def test_only_a_models_own_tokenizer_is_exact(model, exact):
    assert tokenizer_for(model).exact is exact


def test_an_end_of_text_marker_is_ordinary_text():
    assert TOKENIZER.count("<|endoftext|>") > 1


def test_a_million_spaces_are_counted():
    assert 0 < TOKENIZER.count(" " * 1_000_000) < 20_000


def test_slicing_does_not_change_the_count_of_prose():
    text = "Invoice 10432 was paid twice, on 3 March. " * 1000
    assert TOKENIZER.count(text) == len(tokens._load("o200k_base").encode_ordinary(text))


@given(st.text(st.characters()), st.integers(1, 400), st.integers(-1, 9000))
def test_the_head_is_a_prefix_that_nearly_fills_its_allowance(piece, repeats, allowance):
    text = piece * repeats
    head = TOKENIZER.head(text, allowance)
    assert text.startswith(head)
    assert TOKENIZER.count(head) <= max(allowance, 0)
    assert head == text or TOKENIZER.count(head) >= allowance - 8


def test_the_budgeter_loads_neither_litellm_nor_django():
    program = (
        "import sys; from studio.core.budgeter import allocation, prices, tokens; import runs.llm.client;"
        "prices.model_prices('gpt-4o'); assert not {'litellm', 'django'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

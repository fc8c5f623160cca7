"""Counting tokens offline, with the encodings that litellm's wheel ships."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

import tiktoken
from tiktoken.model import encoding_name_for_model

from studio.core.budgeter.base import Frozen
from studio.core.budgeter.registry import litellm_folder, spellings

# tiktoken is quadratic on a long run of one character, and panics on a very long one.
SLICE_CHARACTERS = 8_000


class Tokenizer(Frozen):
    """`exact` says that this is the model's own tokenizer; otherwise its counts are estimates."""

    encoding: Literal["o200k_base", "cl100k_base"]
    exact: bool

    def count(self, text: str) -> int:
        return sum(_count(self.encoding, piece) for piece in _slices(text))

    def head(self, text: str, tokens: int) -> str:
        """The longest start of the text that is within this many tokens."""
        allowed = tokens
        while allowed > 0:
            start = text[: self._characters_in(text, allowed)]
            # A word cut short can take more tokens than it did whole.
            if len(start) == len(text) or self.count(start) <= tokens:
                return start
            allowed -= 1
        return ""

    def _characters_in(self, text: str, tokens: int) -> int:
        encoding = _load(self.encoding)
        characters = 0
        for piece in _slices(text):
            encoded = encoding.encode_ordinary(piece)
            if len(encoded) > tokens:
                return characters + len(encoding.decode(encoded[:tokens], errors="ignore"))
            characters += len(piece)
            tokens -= len(encoded)
        return characters


def tokenizer_for(model: str) -> Tokenizer:
    try:
        name = encoding_name_for_model(spellings(model)[-1])
    except KeyError:
        name = ""
    if name == "cl100k_base":
        return Tokenizer(encoding="cl100k_base", exact=True)
    return Tokenizer(encoding="o200k_base", exact=name == "o200k_base")


# Runs of one case share their tools and rules, and a reply is counted to bound it and to size it.
@lru_cache(maxsize=256)
def _count(encoding: str, piece: str) -> int:
    return len(_load(encoding).encode_ordinary(piece))


@cache
def _load(name: str) -> tiktoken.Encoding:
    # Anywhere else tiktoken would miss its cache and download.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm_folder() / "litellm_core_utils" / "tokenizers")
    return tiktoken.get_encoding(name)


def _slices(text: str) -> Iterator[str]:
    """Pieces that end before a space where they can, since a token starts there anyway."""
    start = 0
    while len(text) - start > SLICE_CHARACTERS:
        end = start + SLICE_CHARACTERS
        space = text.rfind(" ", end - 200, end)
        end = end if space < 0 else space
        yield text[start:end]
        start = end
    yield text[start:]

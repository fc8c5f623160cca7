"""Working on several sources at once. Most calls to polars and numpy use one core, and release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Key = TypeVar("Key")
Result = TypeVar("Result")

_threads = ThreadPoolExecutor(pl.thread_pool_size(), "matching")


def for_each(keys: Iterable[Key], work: Callable[[Key], Result]) -> dict[Key, Result]:
    """Results and errors come in the order of the keys. `work` must not call this again: it could wait for itself."""
    keys = list(keys)
    return dict(zip(keys, _threads.map(work, keys), strict=True))

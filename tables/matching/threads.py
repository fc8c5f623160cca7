"""Working on several sources at once. Most calls to polars and numpy use one core, and release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Key = TypeVar("Key")
Result = TypeVar("Result")


def for_each(keys: Iterable[Key], work: Callable[[Key], Result]) -> dict[Key, Result]:
    """Results and errors come in the order of the keys."""
    keys = list(keys)
    with ThreadPoolExecutor(pl.thread_pool_size(), "matching") as threads:
        return dict(zip(keys, threads.map(work, keys), strict=True))

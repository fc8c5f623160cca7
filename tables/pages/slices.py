from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Slices:
    """Lets `paginate` slice whatever can be fetched by offset and limit."""

    fetch: Callable[[int, int], list[Any]]

    def __getitem__(self, part: slice) -> list[Any]:
        return self.fetch(part.start, part.stop - part.start)

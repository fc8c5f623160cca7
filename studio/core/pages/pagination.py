from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

T = TypeVar("T")


@dataclass
class Page(Generic[T]):
    items: list[T]
    first: int
    total: int | None
    previous_url: str
    next_url: str

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


def paginate(
    request: HttpRequest,
    rows: "QuerySet[Any, T] | Sequence[T]",
    size: int = 50,
    *,
    total: int | None = None,
    parameter: str = "page",
) -> Page[T]:
    """One query and no COUNT: a row beyond the page shows that there is another. Pass `total` where it is known."""
    asked = request.GET.get(parameter, "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
    start = (number - 1) * size
    found = list(rows[start : start + size + 1])

    def url(page: int) -> str:
        query = request.GET.copy()
        query[parameter] = str(page)
        return f"?{query.urlencode()}"

    previous_url = url(number - 1) if number > 1 else ""
    return Page(found[:size], start + 1, total, previous_url, url(number + 1) if len(found) > size else "")

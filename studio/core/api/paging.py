"""Lists are `{items, count}` and take `limit` and `offset`."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from ninja import Field, Schema
from pydantic import BaseModel

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Window(Schema):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, le=2**31)


class Listing(BaseModel, Generic[Item]):
    items: list[Item]
    count: int


def listing(
    rows: QuerySet[Row],
    window: Window,
    show: Callable[[Row], Any] = lambda row: row,
    *,
    count: Callable[[], int] | None = None,
) -> dict[str, Any]:
    """Pass `count` where there is a cheaper way to the number of `rows`."""
    items = [show(row) for row in rows[window.offset : window.offset + window.limit]]
    # No items after an offset could mean that the list ended anywhere before it.
    ends_here = len(items) < window.limit and (items or not window.offset)
    return {"items": items, "count": window.offset + len(items) if ends_here else (count or rows.count)()}

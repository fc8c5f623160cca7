"""Searching by the beginnings of words, through a table with a row for each word of each thing."""

import re
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

WORD = re.compile(r"[^\W_]+")
LONGEST_WORD = 40
# Up to this many things with a word are fetched by id. Beyond it, walking the newest ones fills a page sooner.
FEW = 300
Found = TypeVar("Found", bound=Model)


def words_in(text: str) -> list[bytes]:
    """Bytes sort alike in every database and locale, so the words with a prefix are one range of an index."""
    return [*dict.fromkeys(word[:LONGEST_WORD].encode() for word in WORD.findall(text.casefold()))]


def having_words(
    things: QuerySet[Found], asked: list[bytes], index: type[Model], link: str, org: Model, **scope: Any
) -> QuerySet[Found]:
    """The organization's things with every word. `index` has `org`, `word` and the foreign key `link`.

    `scope` is what else all the indexed things have in common.
    """
    beginnings = [index._default_manager.filter(word__gte=word, word__lt=word + b"\xff") for word in asked]
    things = things.filter(*(Exists(words.filter(**{link: OuterRef("pk")})) for words in beginnings))
    for words in beginnings:
        found = list(words.filter(org=org).values_list(link, flat=True)[: FEW + 1])
        if len(found) <= FEW:
            # These are the organization's already. Saying so again makes SQLite walk all that it has.
            return things.filter(pk__in=found)
    return things.filter(org=org, **scope)

"""Searching by the beginnings of words, through a table with a row for each word of each thing."""

import re
from itertools import count, pairwise
from os.path import commonprefix
from typing import Any, ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Substr

WORD = re.compile(r"[^\W_]+")
LONGEST_WORD = 40
# Up to this many things with a word are fetched by id. Beyond it, walking the newest ones fills a page sooner.
FEW = 300
Found = TypeVar("Found", bound=Model)


def words_in(text: str) -> list[bytes]:
    """Bytes sort alike in every database and locale, so the words with a prefix are one range of an index."""
    return [*dict.fromkeys(word[:LONGEST_WORD].encode() for word in WORD.findall(text.casefold()))]


class Word(Model):
    """A subclass adds `org` and the foreign key that `link` names."""

    link: ClassVar[str]

    word = models.BinaryField()
    # Of a thing's words with some beginning, only the first shares less than that. So each thing is counted once.
    shared = models.PositiveSmallIntegerField(help_text="The bytes that it shares with the thing's word before it")

    class Meta:
        abstract = True

    @classmethod
    def rows_for(cls, thing: Any, words: list[bytes]) -> list[Self]:
        owners = {"org_id": thing.org_id, cls.link: thing}
        pairs = pairwise([b"", *sorted(words)])
        return [cls(word=word, shared=len(commonprefix([before, word])), **owners) for before, word in pairs]  # noqa: RUF071

    @classmethod
    def search(cls, things: QuerySet[Found], asked: list[bytes], org: Model, **scope: Any) -> QuerySet[Found]:
        """The organization's things with every word. `scope` is what else all the indexed things have in common."""
        things = things.filter(*(cls._has("pk", word) for word in asked))
        for word in asked:
            found = list(cls._one_for_each_thing(word, org).values_list(cls.link, flat=True)[: FEW + 1])
            if len(found) <= FEW:
                # These are the organization's already. Saying so again makes SQLite walk all that it has.
                return things.filter(pk__in=found)
        return things.filter(org=org, **scope)

    @classmethod
    def count_things(cls, asked: list[bytes], org: Model) -> int:
        """How many of the organization's things have every word, without reading any of them."""
        counts = {word: cls._one_for_each_thing(word, org).count() for word in asked}
        rarest, *others = sorted(asked, key=counts.__getitem__)
        having_all = cls._one_for_each_thing(rarest, org).filter(*(cls._has(cls.link, word) for word in others))
        return having_all.count() if others else counts[rarest]

    @classmethod
    def _beginning(cls, word: bytes) -> QuerySet[Self]:
        return cls._default_manager.filter(word__gte=word, word__lt=word + b"\xff")

    @classmethod
    def _has(cls, thing: str, word: bytes) -> Exists:
        return Exists(cls._beginning(word).filter(**{cls.link: OuterRef(thing)}))

    @classmethod
    def _one_for_each_thing(cls, word: bytes, org: Model) -> QuerySet[Self]:
        # A list, because an index is no use for the columns after a range.
        return cls._beginning(word).filter(org=org, shared__in=range(len(word)))


def fill_shared(words: QuerySet[Any], link: str) -> None:
    """For migrations: raises `shared` from 0, a byte at a time."""
    earlier = words.filter(**{link: OuterRef(link)}, word__lt=OuterRef("word"))
    for size in count(1):
        alike = earlier.filter(word__gte=Substr(OuterRef("word"), 1, size, output_field=models.BinaryField()))
        if not words.filter(Exists(alike), shared=size - 1).update(shared=size):
            return

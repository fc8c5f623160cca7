"""Finding runs. The list page and the API ask the same questions."""

import re
from datetime import date, datetime, time
from itertools import islice
from typing import Annotated, Any

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from documents.references import find_ids
from runs.models import Run, RunWord, Status
from studio.core.content.references import texts_in
from studio.core.orgs.models import Org, User
from studio.core.statements import insert
from studio.core.word_search import words_in

MOST_WORDS_KEPT, MOST_WORDS_ASKED = 60, 6
RUN_ID = re.compile(r"run_[0-9a-f]{12}")
Text = Annotated[str, Field(max_length=254, pattern=r"^[^\x00]*$")]


class RunFilter(BaseModel):
    q: Text = Field("", description="A run's id, or the beginnings of words in its title, inputs and documents' names")
    status: Status | None = None
    case: Text = Field("", description="A case's slug")
    launched_by: Text = Field("", description="An email address")
    trial: bool | None = None
    since: date | None = None
    until: date | None = Field(None, description="The last day included")
    parent: Text = Field("", description="Lists the runs directly under this one, in the order that it started them")
    parent_step: int | None = Field(None, ge=1, lt=2**31, description="Of those, the ones that this step started")

    @property
    def words(self) -> list[bytes]:
        return [] if RUN_ID.fullmatch(self.q.strip()) else words_in(self.q)[:MOST_WORDS_ASKED]


def find_runs(org: Org, wanted: RunFilter) -> QuerySet[Run]:
    runs, asked = Run.objects.filter(**_conditions(org, wanted)).order_by("-created"), wanted.q.strip()
    if RUN_ID.fullmatch(asked):
        return runs.filter(org=org, pk=asked)
    if wanted.parent:
        return runs.filter(org=org, parent=wanted.parent, title__icontains=asked).order_by("parent_step", "position")
    return RunWord.search(runs, wanted.words, org, parent=None)


def count_runs(org: Org, wanted: RunFilter) -> int:
    if wanted.words and not wanted.model_dump(exclude={"q"}, exclude_defaults=True):
        return RunWord.count_things(wanted.words, org)
    return find_runs(org, wanted).count()


def given_texts(org: Org, inputs: dict[str, Any]) -> dict[str, str]:
    """The first texts among the inputs, each with how people know it: a document by its name."""
    texts = [text[:500] for text in islice(texts_in(inputs), MOST_WORDS_KEPT)]
    ids = list(find_ids(" ".join(texts)))
    names = dict(org.documents.filter(pk__in=ids).values_list("pk", "name")) if ids else {}
    return {text: names.get(text.removeprefix("doc:"), text) for text in texts if text}


def make_findable(run: Run, given: dict[str, str]) -> None:
    words = words_in(" ".join([run.title, *given.values(), *given]))[:MOST_WORDS_KEPT]
    for row in RunWord.rows_for(run, words):
        insert(row, later=True)


def _conditions(org: Org, wanted: RunFilter) -> dict[str, object]:
    """Names become ids first: a join would keep the database from reading an index in order."""
    conditions: dict[str, object] = {
        "status": wanted.status,
        # Django writes `trial=True` as a bare column, which SQLite cannot look up in an index.
        "trial__in": None if wanted.trial is None else [wanted.trial],
        "parent_step": wanted.parent_step,
        "created__gte": wanted.since and timezone.make_aware(datetime.combine(wanted.since, time.min)),
        "created__lte": wanted.until and timezone.make_aware(datetime.combine(wanted.until, time.max)),
    }
    if wanted.case:
        conditions["case__in"] = list(org.cases.filter(slug=wanted.case).values_list("pk", flat=True))
    if wanted.launched_by:
        users = User.objects.filter(email=wanted.launched_by.lower())
        conditions["launched_by__in"] = list(users.values_list("pk", flat=True))
    return {name: value for name, value in conditions.items() if value is not None}

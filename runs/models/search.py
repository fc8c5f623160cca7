from django.db import models

from runs.models.runs import Run
from studio.core.orgs.models import Org
from studio.core.word_search import Word


class RunWord(Word):
    """A word of a launched run's title or inputs, by which a search finds it."""

    link = "run"

    org = models.ForeignKey(Org, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="words", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["org", "shared", "word", "run"], name="runs_with_a_word"),
            models.Index(fields=["run", "word"], name="words_of_a_run"),
        ]

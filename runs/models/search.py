from django.db import models

from runs.models.runs import Run
from studio.core.orgs.models import Org


class RunWord(models.Model):
    """A word of a launched run's title or inputs, by which a search finds it."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="words", db_index=False)
    word = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["org", "word", "run"], name="runs_with_a_word"),
            models.Index(fields=["run", "word"], name="words_of_a_run"),
        ]

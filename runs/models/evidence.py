from django.db import models

from runs.models.runs import Run
from studio.core.fields import OrderedJSONField


class Match(models.Model):
    """What the matcher found. Only the engine writes it; the rows themselves stay in Parquet."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="matches", db_index=False)
    name = models.CharField(max_length=60, help_text="The step's name, or the iteration of a matcher call")
    rules = OrderedJSONField()
    chosen_by_model = models.BooleanField(default=False)
    sources = OrderedJSONField(help_text="For each source, its origins with their stored Parquet files")
    files = OrderedJSONField(help_text="The stored files of the result")
    summary = OrderedJSONField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_match_of_a_name")]

    @property
    def is_empty(self) -> bool:
        return not any(source["rows"] - source["excluded"] for source in self.summary["sources"].values())


class Opinion(models.Model):
    """What a model thinks of one exception. It decides nothing."""

    match = models.ForeignKey(Match, models.CASCADE, related_name="opinions", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="opinions")
    exception_id = models.CharField(max_length=20)
    decision = models.CharField(max_length=10)
    reason = models.TextField()
    confidence = models.FloatField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["match", "exception_id", "run"], name="one_opinion_from_a_run")]

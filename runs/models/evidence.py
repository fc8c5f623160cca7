from django.db import models

from runs.models.runs import Run
from studio.core.fields import OrderedJSONField
from studio.core.orgs.models import Org, User
from tables.models import Table


class Match(models.Model):
    """What the matcher found. Only the engine writes it; the rows themselves stay in Parquet."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="matches", db_index=False)
    name = models.CharField(max_length=60, help_text="The step's name, or the iteration of a matcher call")
    rules = OrderedJSONField()
    chosen_by_model = models.BooleanField(default=False)
    sources = OrderedJSONField(help_text="For each source, its origins with their stored Parquet files")
    files = OrderedJSONField(help_text="The stored files of the result")
    summary = OrderedJSONField()

    opening = OrderedJSONField(default=dict, help_text="Each source's opening balance, where the case gives them")
    period = models.DateField(null=True, help_text="The last day of the period, where items are carried forward")
    account = models.CharField(max_length=200, blank=True)
    carry_table = models.ForeignKey(Table, models.SET_NULL, null=True, related_name="+")
    brought = OrderedJSONField(default=list, help_text="The count and money brought forward, by source and currency")
    settled_before = OrderedJSONField(default=list, help_text="`settled` of the period before")
    settled = OrderedJSONField(default=list, help_text="Money not left open, in all periods so far, by source")
    carried = models.BooleanField(default=False, help_text="The table holds its period as this match left it")
    report = models.CharField(max_length=200, blank=True, help_text="The stored workbook, written once at sign-off")

    counted = models.JSONField(default=dict, help_text="Its rows as the daily totals have them, by who settled them")
    uncounted_changes = models.PositiveIntegerField(default=1)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["id"], condition=models.Q(uncounted_changes__gt=0), name="matches_to_count")]
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_match_of_a_name")]

    @classmethod
    def of(cls, org: Org) -> models.QuerySet["Match"]:
        return cls.objects.filter(run__org=org).select_related("run").defer("run__plan")

    @classmethod
    def count_again(cls, pk: int) -> None:
        cls.objects.filter(pk=pk).update(uncounted_changes=models.F("uncounted_changes") + 1)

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


class DecisionKind(models.TextChoices):
    MATCH = "match", "Matched"
    ACCEPT = "accept", "Accepted"
    REJECT = "reject", "Rejected"
    CARRY_FORWARD = "carry_forward", "Carried forward"
    REOPEN = "reopen", "Reopened"


class Decision(models.Model):
    """What a person settled about some open rows. One that is undone stays on record."""

    Kind = DecisionKind

    match = models.ForeignKey(Match, models.CASCADE, related_name="decisions")
    exception_id = models.CharField(max_length=20, help_text="The exception or, to reopen one, the group")
    kind = models.CharField(max_length=15, choices=Kind)
    rows = OrderedJSONField(help_text="The ids of its rows, each as source:position")
    figures = OrderedJSONField(default=list, help_text="The money, currency and date of each row that it reopens")
    money = models.CharField(max_length=50, blank=True, help_text="At stake or, in a match, the difference left")
    currency = models.TextField(blank=True)
    note = models.TextField(blank=True)
    by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]

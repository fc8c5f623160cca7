from django.db import models
from django.db.models import Q

from runs.models.runs import Run
from studio.core.cases.models import Case
from studio.core.fields import OrderedJSONField
from studio.core.orgs.models import Org

NEAR_PERCENT = 80


class Month(models.Model):
    """What an organization, or one of its cases, has spent and holds in reserve in a calendar month."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="months")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="months")
    start = models.DateField()
    spent_nano = models.BigIntegerField(default=0)
    reserved_nano = models.BigIntegerField(default=0)
    warned_cap_nano = models.BigIntegerField(null=True, help_text="The cap that admins have been told is near")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "start"], condition=Q(case=None), name="one_month_of_an_org"),
            models.UniqueConstraint(fields=["case", "start"], name="one_month_of_a_case"),
            models.CheckConstraint(condition=Q(reserved_nano__gte=0), name="a_reservation_settles_once"),
        ]


class CallState(models.TextChoices):
    RESERVED = "reserved"
    SETTLED = "settled"
    ESTIMATED = "estimated"
    REFUSED = "refused"


class Call(models.Model):
    """One request to a model. While it is reserved, its figures are the worst case."""

    State = CallState

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls")
    org = models.ForeignKey(Org, models.CASCADE, related_name="calls", db_index=False)
    step_number = models.PositiveIntegerField(help_text="The step that records its reply or its failure")
    model = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.RESERVED)
    reply_cap = models.PositiveIntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cached_tokens = models.BigIntegerField(default=0)
    charged_nano = models.BigIntegerField()
    hold = OrderedJSONField(null=True, help_text="While reserved: the months and runs that it was taken from")
    view = OrderedJSONField(help_text="Which pieces of the history it sent")
    segments = OrderedJSONField()
    started = models.DateTimeField(auto_now_add=True)
    duration_ms = models.PositiveIntegerField(default=0)
    tallied = models.BooleanField(default=False, help_text="It is in the daily totals")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["org"], condition=Q(state="reserved"), name="calls_reserved"),
            models.Index(fields=["run"], condition=Q(state="estimated"), name="calls_estimated"),
            models.Index(fields=["org"], condition=Q(tallied=False), name="calls_to_tally"),
        ]

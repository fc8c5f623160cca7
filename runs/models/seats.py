from django.db import models

from runs.models.runs import Run
from studio.core.orgs.models import Connection


class Seat(models.Model):
    """A run's place at a connection that limits its calls: taken, or waited for."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", db_index=False)
    taken = models.BooleanField(default=False)
    lane = models.BigIntegerField(help_text="The id of the run's case, or zero")
    since = models.DateTimeField(help_text="When the run was launched")

    class Meta:
        indexes = [models.Index(fields=["connection", "taken", "lane", "since"], name="seats_in_order")]

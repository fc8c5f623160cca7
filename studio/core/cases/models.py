from typing import Any

from django.db import models

from studio.core.fields import OrderedJSONField
from studio.core.orgs.models import Org, User


class Case(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="cases")
    slug = models.SlugField(max_length=80)
    name = models.CharField(max_length=120)
    description = models.TextField(blank=True)
    # A draft may be incomplete; publishing validates it.
    draft = OrderedJSONField(default=dict)
    draft_version = models.PositiveIntegerField(default=1)
    published = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    monthly_cap_nano = models.BigIntegerField(null=True)
    archived = models.BooleanField(default=False)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["org", "slug"], name="one_case_of_a_slug")]

    def __str__(self) -> str:
        return self.name


class Revision(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    content = OrderedJSONField()
    note = models.TextField(blank=True)
    published_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_revision_of_a_number")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A published revision never changes.")
        super().save(*args, **kwargs)

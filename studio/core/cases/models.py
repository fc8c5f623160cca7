from decimal import Decimal
from typing import Any

import pydantic
from django.db import models
from django.urls import reverse

from studio.core.content.schema import dump_content, parse_content
from studio.core.fields import OrderedJSONField, json_text
from studio.core.money import to_dollars
from studio.core.orgs.models import Org, User


class Case(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="cases")
    slug = models.SlugField(max_length=80)
    name = models.CharField(max_length=120)
    description = models.TextField(blank=True)
    # A draft may be incomplete; publishing validates it.
    draft = OrderedJSONField(default=dict)
    draft_version = models.PositiveIntegerField(default=1)
    # The document that stands in for each input while the case is edited.
    samples = models.JSONField(default=dict)
    published = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    monthly_cap_nano = models.BigIntegerField(null=True)
    requires_rehearsal = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["org", "slug"], name="one_case_of_a_slug")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.slug])

    @property
    def is_workflow(self) -> bool:
        return "steps" in self.draft

    @property
    def monthly_cost_usd(self) -> Decimal | None:
        return None if self.monthly_cap_nano is None else to_dollars(self.monthly_cap_nano)

    @property
    def has_changes(self) -> bool:
        """Whether the draft says anything that is not published."""
        try:
            draft = dump_content(parse_content(self.draft))
        except pydantic.ValidationError:
            return True
        # As text, because the order of a match's sources has meaning.
        return self.published is None or json_text(draft) != json_text(self.published.content)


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

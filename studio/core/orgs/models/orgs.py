from typing import Any

from django.conf import settings
from django.db import models

from studio.core.content.limits import Budget, ContextSettings
from studio.core.money import NANO


def starting_budget() -> dict[str, Any]:
    return {"max_cost_usd": "5.00"}


class Org(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    llm_budget = models.JSONField(
        default=starting_budget, help_text="The default for each cap that a case leaves unset"
    )
    llm_ceiling = models.JSONField(default=dict, help_text="The most that a case may set")
    monthly_cap_nano = models.BigIntegerField(null=True, default=100 * NANO)
    context = models.JSONField(default=dict)
    rules = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def default_budget(self) -> Budget:
        return Budget.model_validate(self.llm_budget)

    def ceiling(self) -> Budget:
        return Budget.model_validate(self.llm_ceiling)

    def context_settings(self) -> ContextSettings:
        return ContextSettings.model_validate(self.context).over(environment_context_settings())


def environment_context_settings() -> ContextSettings:
    return ContextSettings(output_reserve=settings.CONTEXT_OUTPUT_RESERVE, threshold=settings.CONTEXT_THRESHOLD)


class Skill(models.Model):
    """Named instructions that a case may pick."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="skills")
    name = models.CharField(max_length=60)
    instructions = models.TextField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_skill_of_a_name")]

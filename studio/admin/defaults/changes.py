"""An organization's defaults, as the form and the API both see them."""

from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import Field, StringConstraints

from studio.core.content.base import Strict
from studio.core.content.limits import Budget, ContextSettings, Dollars
from studio.core.money import to_dollars, to_nano
from studio.core.orgs.models import Member, Org, audit

CAPS = [name for name in Budget.model_fields if name.startswith("max_")]
PRICES = [name for name in Budget.model_fields if name not in CAPS]


class Defaults(Strict):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)] = "Organization"
    monthly_cost_usd: Dollars | None = Field(None, description="The most that all runs together may cost in a month.")
    llm_budget: Budget = Field(default_factory=Budget, description="The default for each cap that a case leaves unset.")
    llm_ceiling: Budget = Field(default_factory=Budget, description="The most that a case may set.")
    context: ContextSettings = Field(default_factory=ContextSettings)
    rules: str = Field("", max_length=100_000, description="Given to the model in every run.")


def defaults_of(org: Org) -> Defaults:
    return Defaults(
        name=org.name,
        monthly_cost_usd=None if org.monthly_cap_nano is None else to_dollars(org.monthly_cap_nano),
        llm_budget=org.default_budget(),
        llm_ceiling=org.ceiling(),
        context=ContextSettings.model_validate(org.context),
        rules=org.rules,
    )


@transaction.atomic
def change_defaults(admin: Member, changes: dict[str, Any]) -> Org:
    """`changes` is by dotted path. The rest stays, so setting one cap never drops another; None clears a setting."""
    org = Org.objects.select_for_update(no_key=True).get(pk=admin.org_id)
    before = by_path(defaults_of(org).model_dump())
    defaults = Defaults.model_validate(_nested(before | changes))
    _check_ceiling(defaults)
    stored = defaults.model_dump(mode="json", exclude_none=True)
    org.name, org.rules = defaults.name, defaults.rules
    org.llm_budget, org.llm_ceiling, org.context = stored["llm_budget"], stored["llm_ceiling"], stored["context"]
    org.monthly_cap_nano = None if defaults.monthly_cost_usd is None else to_nano(defaults.monthly_cost_usd)
    org.save(update_fields=["name", "rules", "llm_budget", "llm_ceiling", "context", "monthly_cap_nano"])
    after = by_path(defaults.model_dump())
    if changed := {path: {"before": before[path], "after": now} for path, now in after.items() if now != before[path]}:
        audit(admin, "org.changed", org.name, **changed)
    return org


def _check_ceiling(defaults: Defaults) -> None:
    errors = {}
    for name, most in defaults.llm_ceiling.model_dump(exclude_none=True).items():
        if name in PRICES:
            errors[f"llm_ceiling.{name}"] = "A ceiling holds caps, not prices."
        elif (getattr(defaults.llm_budget, name) or 0) > most:
            errors[f"llm_budget.{name}"] = f"This is above the ceiling of {most}. Lower it, or raise the ceiling."
    if errors:
        raise ValidationError(errors)


def by_path(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        flat |= by_path(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for path, value in flat.items():
        *parents, name = path.split(".")
        branch = nested
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = value
    return nested

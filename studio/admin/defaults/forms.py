from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict
from pydantic import BaseModel

from studio.admin.defaults.changes import CAPS, PRICES, by_path, defaults_of
from studio.core.content.limits import Budget, ContextSettings, SegmentSizes
from studio.core.orgs.models import Org
from studio.core.orgs.models.orgs import environment_context_settings
from studio.core.pages.forms import Form, api_name


def figure_field(label: str, help_text: str, placeholder: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=help_text,
        required=False,
        max_digits=24,
        error_messages={"invalid": "Enter a number with a decimal point and no separators, such as 1500 or 0.50."},
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": placeholder}),
    )


class DefaultsForm(Form):
    """Fields are named by their path in the API."""

    name = forms.CharField(label="Name of the organization", max_length=100)
    monthly_cost_usd = figure_field(
        "Most all runs may cost in a month", api_name("In US dollars.", "monthly_cost_usd"), "No limit"
    )
    rules = forms.CharField(label="Rules for every agent", required=False, widget=forms.Textarea({"rows": 6}))

    def __init__(self, data: QueryDict | None, org: Org) -> None:
        super().__init__(data, initial=by_path(defaults_of(org).model_dump()))
        self.sections = {
            "caps": self._add_figures("llm_budget", Budget, CAPS, "No limit"),
            "prices": self._add_figures("llm_budget", Budget, PRICES, "The model’s price"),
            "ceiling": self._add_figures("llm_ceiling", Budget, CAPS, "No ceiling"),
            "context": self._add_figures("context", ContextSettings, ["output_reserve", "threshold"], "Automatic"),
            "segments": self._add_figures("context.segments", SegmentSizes, SegmentSizes.model_fields, "Automatic"),
        }
        for name, inherited in by_path(environment_context_settings().model_dump(exclude_none=True)).items():
            self.fields[f"context.{name}"].widget.attrs["placeholder"] = inherited
        for field in self.fields.values():
            # Only what this person changed is saved, so two admins do not undo each other's work.
            field.show_hidden_initial = True

    def _add_figures(
        self, at: str, schema: type[BaseModel], names: Iterable[str], empty: str
    ) -> list[forms.BoundField]:
        for name in names:
            about = schema.model_fields[name]
            self.fields[f"{at}.{name}"] = figure_field(about.title or name, api_name(about.description, name), empty)
        return [self[f"{at}.{name}"] for name in names]

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}

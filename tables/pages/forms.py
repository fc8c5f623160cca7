from typing import Any

from django import forms

from studio.core.pages.forms import Form
from tables.columns import MAX_COLUMNS, MAX_PLACES, Column
from tables.intake import Rejected
from tables.models import Table

TYPES = {
    "text": "Text",
    "decimal": "Amount or decimal",
    "integer": "Whole number",
    "date": "Date",
    "datetime": "Date and time",
    "boolean": "Yes or no",
    "choice": "Choice",
}
PLACEHOLDERS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DD HH:MM"}


class TableForm(Form):
    name = forms.CharField(max_length=100, help_text="Cases and the API know the table by this name.")
    description = forms.CharField(max_length=2000, required=False, help_text="Optional.")
    # Tells whether someone else changed the columns while the form was open.
    layout = forms.IntegerField(required=False, widget=forms.HiddenInput)


class ColumnForm(Form):
    id = forms.CharField(required=False, widget=forms.HiddenInput)
    source = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    name = forms.CharField(max_length=300, label="Column name")
    type = forms.ChoiceField(choices=list(TYPES.items()), initial="text")
    choices = forms.CharField(label="Choices, one a line", required=False, widget=forms.Textarea({"rows": 2}))
    max_scale = forms.IntegerField(
        label="Decimal places",
        required=False,
        min_value=0,
        max_value=MAX_PLACES,
        widget=forms.NumberInput({"placeholder": "As written"}),
    )
    required = forms.BooleanField(required=False)
    key = forms.BooleanField(required=False)

    def has_changed(self) -> bool:
        """A card that was only moved is still blank."""
        return bool(set(self.changed_data) - {"ORDER"})

    def spec(self) -> dict[str, Any]:
        typed = self.cleaned_data
        choices = [line for line in typed["choices"].splitlines() if line.strip()]
        return {name: typed[name] for name in ("id", "name", "type", "required")} | {
            "choices": choices if typed["type"] == "choice" else [],
            "max_scale": typed["max_scale"] if typed["type"] == "decimal" else None,
        }


class BaseColumnForms(forms.BaseFormSet[ColumnForm]):
    ordering_widget = forms.HiddenInput


ColumnForms = forms.formset_factory(
    ColumnForm, BaseColumnForms, extra=0, can_order=True, can_delete=True, max_num=MAX_COLUMNS
)


def as_typed(value: Any, column: Column) -> str:
    """A cell as a form shows it."""
    if value is None or isinstance(value, bool):
        return {None: "", True: "true", False: "false"}[value]
    return str(value).replace("T", " ") if column.type == "datetime" else str(value).replace("\r\n", "\n")


class RowForm(Form):
    """Fields are named by column id, and take any text: the table decides what fits, as it does for the API."""

    revision = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1, widget=forms.HiddenInput)

    def __init__(self, table: Table, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.columns = list(table.fields.values())
        for column in self.columns:
            widget = _widget(column, self.data.get(column.id) or self.initial.get(column.id, ""))
            self.fields[column.id] = forms.CharField(label=column.name, required=False, strip=False, widget=widget)

    def typed(self) -> dict[str, str]:
        sent = [column for column in self.columns if self.add_prefix(column.id) in self.data]
        return {column.name: self.cleaned_data[column.id].replace("\r\n", "\n") for column in sent}

    def refuse(self, error: ValueError) -> None:
        if not isinstance(error, Rejected):
            return self.add_error(None, str(error))
        ids = {column.name: column.id for column in self.columns}
        for _, name, problem in error.faults.iter_rows():
            self.add_error(ids[name], problem[0].upper() + problem[1:])
        return None


def _widget(column: Column, value: str) -> forms.Widget:
    if column.type == "boolean":
        return forms.Select(choices=[("", ""), ("true", "Yes"), ("false", "No")])
    if column.choices:
        return forms.Select(choices=[(choice, choice) for choice in ("", *column.choices)])
    if "\n" in value:
        return forms.Textarea({"rows": 3})
    hint = {"placeholder": PLACEHOLDERS[column.type]} if column.type in PLACEHOLDERS else {}
    return forms.TextInput({"autocomplete": "off", **hint})

import re
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from documents.listing import find_documents
from documents.tags import tags_in_use
from runs.engine.values import as_list, values_schema
from runs.models import Trigger, TriggerKind
from runs.triggers.defining import NEWEST, OWN_FIELDS, TriggerChange, declared_inputs
from runs.triggers.schedules import time_zones
from studio.core.pages.formats import words
from studio.core.pages.forms import Form
from studio.core.pages.schema_forms import SchemaForm

REPEATS = {
    "daily": ("Every day", "{minute} {hour} * * *"),
    "weekdays": ("Monday to Friday", "{minute} {hour} * * 1-5"),
    "weekly": ("Every week", "{minute} {hour} * * {weekday}"),
    "monthly": ("Every month", "{minute} {hour} {day} * *"),
    "hourly": ("Every hour", "0 * * * *"),
    "quarterly": ("Every 15 minutes", "*/15 * * * *"),
}
PARTS = {"minute": "[1-5]?[0-9]", "hour": "1?[0-9]|2[0-3]", "weekday": "[0-6]", "day": "1[0-9]|2[0-8]|[1-9]|L"}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DOCUMENTS_OFFERED = 200
NEWEST_LABEL = "The newest document tagged “{}”"


class TriggerForm(Form):
    name = forms.CharField(max_length=120)

    def __init__(self, data: QueryDict | None, trigger: Trigger) -> None:
        self.own = {name: getattr(trigger, name) for name in ("name", *OWN_FIELDS[TriggerKind(trigger.kind)])}
        super().__init__(data, initial=dict(self.own))
        self.prepare(trigger)

    def prepare(self, trigger: Trigger) -> None:
        """Sets the choices and starting values of a kind."""

    def change(self, inputs: dict[str, Any]) -> TriggerChange:
        return TriggerChange(inputs=inputs, **{name: self.cleaned_data[name] for name in self.own})


class ScheduleForm(TriggerForm):
    repeat = forms.ChoiceField(
        choices=[*((key, label) for key, (label, _) in REPEATS.items()), ("cron", "Advanced: a cron expression")]
    )
    weekday = forms.ChoiceField(label="On", choices=[((at + 1) % 7, day) for at, day in enumerate(WEEKDAYS)])
    day = forms.ChoiceField(label="On day", choices=[*((day, day) for day in range(1, 29)), ("L", "The last day")])
    at = forms.TimeField(required=False, widget=forms.TimeInput({"type": "time"}))
    cron = forms.CharField(
        label="Cron expression",
        required=False,
        max_length=200,
        help_text="Minute, hour, day of the month, month and weekday, as in 30 7 * * 1-5.",
    )
    time_zone = forms.ChoiceField(choices=lambda: [(zone, zone.replace("_", " ")) for zone in time_zones()])
    allow_overlap = forms.BooleanField(
        required=False,
        label="Start even if the run before has not ended",
        help_text="Otherwise that time is skipped, and you are told. A run that waits for a review has not ended.",
    )

    def prepare(self, trigger: Trigger) -> None:
        self.initial = {**self.initial, "time_zone": trigger.time_zone or settings.TIME_ZONE}
        self.initial |= {"repeat": "cron", "at": "07:00"}
        groups = {name: f"(?P<{name}>{pattern})" for name, pattern in PARTS.items()}
        for key, (_, template) in REPEATS.items():
            if found := re.fullmatch(template.replace("*", r"\*").format(**groups), trigger.cron or "0 7 * * *"):
                parts = {"hour": "7", "minute": "0"} | found.groupdict()
                self.initial |= parts | {"repeat": key, "at": f"{parts['hour']:0>2}:{parts['minute']:0>2}"}

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors or data["repeat"] == "cron":
            return
        template, at = REPEATS[data["repeat"]][1], data["at"]
        if at is None and "{hour}" in template:
            raise forms.ValidationError({"at": "Give a time, such as 07:30."})
        data["cron"] = template.format(minute=at and at.minute, hour=at and at.hour, **data)


class DocumentForm(TriggerForm):
    tag = forms.CharField(max_length=50, help_text="Each document that gets this tag from now on starts one run.")
    document_input = forms.ChoiceField(label="Give the document to the input")

    def prepare(self, trigger: Trigger) -> None:
        takers = [value for value in declared_inputs(trigger.case) if value.type == "document"]
        choices = [(value.name, value.label or words(value.name)) for value in takers]
        self.fields["document_input"].choices = choices or [("", "This case has no document input")]  # type: ignore[attr-defined]


FORMS = {TriggerKind.SCHEDULE: ScheduleForm, TriggerKind.DOCUMENT: DocumentForm, TriggerKind.WEBHOOK: TriggerForm}


def inputs_form(data: QueryDict | None, trigger: Trigger) -> SchemaForm:
    """The fixed values. Which of them are required depends on the trigger, which checks that as it is saved."""
    declared = declared_inputs(trigger.case)
    schema = values_schema(declared)
    for value in declared:
        schema["properties"][value.name] |= {"title": value.label, "description": ""}
    initial = {name: value for name, value in trigger.inputs.items() if name in schema["properties"]}
    recent = find_documents(trigger.org, status="ready", latest=True)[:DOCUMENTS_OFFERED]
    options = {NEWEST + tag: NEWEST_LABEL.format(tag) for tag in tags_in_use(trigger.org)} | _chosen_documents(trigger)
    options |= {f"doc:{document.pk}": document.name for document in recent}
    return SchemaForm(schema, data, initial=initial, documents=list(options.items()), partial=True, prefix="inputs")


def fixed_in_words(trigger: Trigger) -> list[tuple[str, str]]:
    labels = _chosen_documents(trigger)
    return [
        (name, ", ".join(labels.get(str(each), str(each)) for each in as_list(value)))
        for name, value in trigger.inputs.items()
    ]


def _chosen_documents(trigger: Trigger) -> dict[str, str]:
    names = [value.name for value in declared_inputs(trigger.case) if value.type == "document"]
    chosen = [str(each) for name in names for each in as_list(trigger.inputs.get(name))]
    documents = trigger.org.documents.filter(pk__in=[each.removeprefix("doc:") for each in chosen])
    newest = {each: NEWEST_LABEL.format(each.removeprefix(NEWEST)) for each in chosen if each.startswith(NEWEST)}
    return newest | {f"doc:{document.pk}": document.name for document in documents}

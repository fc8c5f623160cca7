"""A case's examples and rehearsals, and starting one from files."""

from typing import Any

import pydantic
from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from documents.uploads import upload
from runs.actions.base import count_of
from runs.models import Example, Status
from runs.pages.run import run_of
from runs.pages.values import lay_out, with_document_names
from runs.trials import examples, rehearsing
from runs.trials.expectations import Expectations
from studio.core.cases.models import Case
from studio.core.content.schema import parse_content
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.formats import percent
from studio.core.pages.forms import Form, api_name, errors_on, posted, render_form
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema
from studio.editor.editing import page_with_problems
from studio.editor.lifecycle import case_of
from studio.editor.pickers import Pickers
from studio.editor.wording import differences
from studio.trying.from_files import draft_from_files
from studio.trying.lookups import example_of, rehearsal_of
from studio.trying.report import report_of

LISTED = 10
NOUNS = {"answer": "answer field", "writes": "table or tool", "including": "row", "verdicts": "verdict"}


class RehearseForm(Form):
    max_cost_usd = forms.DecimalField(
        label="Most it may cost",
        min_value=0,
        max_value=10**9,
        decimal_places=9,
        initial=rehearsing.USUAL_BUDGET,
        widget=forms.TextInput({"inputmode": "decimal"}),
        help_text=api_name("In US dollars, for all of its runs.", "max_cost_usd"),
    )
    connection = forms.ChoiceField(required=False, label="Model")

    def __init__(self, case: Case, data: Any) -> None:
        super().__init__(data)
        others = [(each.name, f"{each.name} ({each.model})") for each in case.org.connections.all()]
        self.fields["connection"].choices = [("", "As the draft says"), *others]  # type: ignore[attr-defined]


class ExampleForm(SchemaForm):
    _name = forms.CharField(max_length=120, label="Name of this example")
    _version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=2**31 - 2)

    def __init__(self, example: Example, data: Any) -> None:
        self.example = example
        super().__init__(Expectations.model_json_schema(), data, initial=example.expected, hints=self._hint)
        self.initial = {"_name": example.name, "_version": example.version}

    def _hint(self, path: Path, schema: Schema, value: Any) -> Schema:
        last = path[-1] if path else ""
        if last == "exception":
            # Only a new row lists them all: there may be thousands.
            known = self.example.exceptions
            ids = [value] if isinstance(value, str) and value in known else known
            return schema | {"x-options": [(each, known[each]["label"]) for each in ids]}
        if last == "status":
            return schema | {"x-labels": dict(Status.choices), "x-placeholder": "Any way"}
        if last == "allow_unrecorded_calls":
            return schema | {"x-attrs": {"class": "whole-row"}}
        if path[-2:-1] == ("including",):
            return schema | {"x-noun": "cell", "x-key": {"title": "Column"}, "x-value": "Must be"}
        return schema | {"x-noun": NOUNS[last]} if isinstance(last, str) and last in NOUNS and len(path) < 4 else schema


class FilesForm(Form):
    documents = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label="Documents",
        help_text="Two or more that cover the same items, such as a statement and a ledger.",
    )
    name = forms.CharField(required=False, max_length=120, label="Name (optional)")

    def __init__(self, request: PageRequest, data: Any, chosen: list[str]) -> None:
        super().__init__(data, initial={"documents": chosen})
        pickers = Pickers(request.member.org, chosen)
        self.options = pickers.document_options(("rows",))
        self.being_read = [
            each for held, each in pickers.documents.items() if held in chosen and each.status == "processing"
        ]
        self.fields["documents"].choices = self.options  # type: ignore[attr-defined]


@requires("view")
def case_examples(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    form = RehearseForm(case, posted(request))
    if request.method == "POST":
        request.member.require("edit")
        if problems := page_with_problems(request, case):
            return problems
    if form.is_valid():
        with errors_on(form):
            budget, connection = form.cleaned_data["max_cost_usd"], form.cleaned_data["connection"]
            return redirect(rehearsing.rehearse(case, budget, connection, request.member))
    try:
        current = rehearsing.rehearsal_of_draft(case, parse_content(case.draft))
    except pydantic.ValidationError:
        current = None
    context = {
        "case": case,
        "form": form,
        "kept": case.examples.defer("decisions", "exceptions", "inputs"),
        "offered": examples.offered(case)[:LISTED],
        "rehearsals": case.rehearsals.select_related("revision").defer("content", "revision__content")[:LISTED],
        "current": current,
    }
    return render_form(request, "trying/examples.html", context)


@require_POST
@requires("edit")
def keep(request: PageRequest, run_id: str) -> HttpResponse:
    run = run_of(request, run_id)
    try:
        kept = run.examples.first() or examples.keep(request.member, run)
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("run", run.pk)
    messages.success(request, "Kept. It expects what the run did, as people corrected it.")
    return redirect(kept)


@requires("view")
def example(request: PageRequest, slug: str, number: int) -> HttpResponse:
    shown = example_of(request.member, slug, number)
    if request.method == "POST":
        request.member.require("edit")
    form = ExampleForm(shown, posted(request))
    if form.is_valid():
        with errors_on(form):
            expected, said = Expectations.model_validate(form.value), form.cleaned_data
            examples.change(request.member, shown, said["_name"], expected, said["_version"])
            messages.success(request, "Example saved.")
            return redirect("case_examples", slug)
    context = {
        "case": shown.case,
        "example": shown,
        "form": form,
        "inputs": with_document_names(lay_out(shown.inputs), shown.case.org_id),
        "recordings": shown.recordings.defer("result")[:LISTED],
        "recording_count": shown.recordings.count(),
        "overruled": [each for each in shown.exceptions.values() if _is_overruled(each)],
    }
    return render_form(request, "trying/example.html", context)


def _is_overruled(exception: dict[str, Any]) -> bool:
    return bool(exception["verdict"]) and exception["opinion"] not in (None, "unsure", exception["verdict"])


@require_POST
@requires("edit")
def delete_example(request: PageRequest, slug: str, number: int) -> HttpResponse:
    examples.delete(request.member, example_of(request.member, slug, number))
    messages.success(request, "Example deleted.")
    return redirect("case_examples", slug)


@require_POST
@requires("edit")
def require_rehearsal(request: PageRequest, slug: str) -> HttpResponse:
    rehearsing.set_required(request.member, case_of(request.member, slug), request.POST.get("required") == "yes")
    return redirect("case_examples", slug)


@requires("view")
def rehearsal(request: PageRequest, slug: str, number: int) -> HttpResponse:
    shown = rehearsal_of(request.member, slug, number)
    case, report = shown.case, report_of(shown)
    # What went wrong comes first.
    listed = sorted(
        report.examples, key=lambda each: (each.outcome != "regressed", bool(each.draft and each.draft.passed))
    )
    context: dict[str, Any] = {
        "case": case,
        "rehearsal": shown,
        "report": report,
        "listed": report.examples if shown.is_live else listed,
    }
    context["draft_label"] = f"Draft on {shown.connection}" if shown.connection else "Draft"
    context["published_label"] = f"Revision {report.revision}"
    if shown.revision and not shown.is_live:
        context["changes"] = differences(case.org, shown.revision.content, shown.content)
    return render(request, "trying/rehearsal.html", context)


@require_POST
@requires("edit")
def cancel_rehearsal(request: PageRequest, slug: str, number: int) -> HttpResponse:
    shown = rehearsal_of(request.member, slug, number)
    try:
        rehearsing.cancel(request.member, shown)
    except Conflict as error:
        messages.warning(request, str(error))
    return redirect(shown)


@requires("edit")
def from_files(request: PageRequest) -> HttpResponse:
    data, refusals = request.POST.copy() if request.method == "POST" else None, []
    for file in request.FILES.getlist("uploads") if data is not None else ():
        try:
            data.appendlist("documents", f"doc:{upload(request.member, file).pk}")  # type: ignore[union-attr]
        except ValidationError as error:
            refusals += error.messages
    form = FilesForm(request, data, (request.GET if data is None else data).getlist("documents"))
    if form.is_valid() and (refusals or not form.being_read):
        with errors_on(form):
            if refusals:
                raise ValidationError({"documents": refusals})
            case, rate = draft_from_files(request.member, form.cleaned_data["documents"], form.cleaned_data["name"])
            left = count_of(rate["exception_count"], "exception")
            messages.success(request, f"These rules match {percent(rate['rate'])} of the rows, and leave {left}.")
            return redirect(f"{case.get_absolute_url()}?step=0")
    return render_form(request, "trying/from_files.html", {"form": form})

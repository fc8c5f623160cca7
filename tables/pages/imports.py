from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from documents.listing import find_documents
from documents.models import Reading
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate
from tables import imports as importing
from tables.definitions import table_of
from tables.models import Table
from tables.sources import suggested

OPERATIONS = {
    "upsert": "Add new rows and update those whose key exists",
    "insert": "Only add: reject a row whose key exists",
    "update": "Only update: reject a row whose key is new",
}
DOCUMENTS_OFFERED = 200


class DocumentPicker(Form):
    """Takes its document from the address, so that a link can choose it."""

    document = forms.CharField(label="From a document", required=False, widget=forms.Select)

    def __init__(self, request: PageRequest) -> None:
        super().__init__(request.GET)
        self.member = request.member
        ready = find_documents(self.member.org, status="ready", latest=True).filter(reading__kind="rows")
        offered = dict(ready.prefetch_related(None).values_list("pk", "name")[:DOCUMENTS_OFFERED])
        self.reading: Reading | None = None
        if self.is_valid() and self.cleaned_data["document"]:
            with errors_on(self):
                self.reading = importing.reading_of(self.member, self.cleaned_data["document"])
                offered[self.reading.document_id] = self.reading.document.name
        self.fields["document"].widget.choices = [("", "Choose a document"), *offered.items()]


class ImportForm(Form):
    operation = forms.ChoiceField(
        label="What to do with each row", choices=list(OPERATIONS.items()), initial="upsert", widget=forms.RadioSelect
    )
    skip_rejected = forms.BooleanField(
        label="Import the other rows when some are rejected",
        required=False,
        help_text="Otherwise one rejected row stops the whole import, and the table stays as it is.",
    )

    def __init__(self, table: Table, reading: Reading, data: Any) -> None:
        super().__init__(data)
        self.columns, pairs = list(table.fields.values()), suggested(table, reading)
        if not table.key:
            del self.fields["operation"]
        choices = [("", "Do not import"), *((name, name) for name in reading.types)]
        for column in self.columns:
            self.fields[column.id] = forms.ChoiceField(
                label=column.name, choices=choices, required=column.name in table.key, initial=pairs.get(column.name)
            )

    def sources(self) -> list[forms.BoundField]:
        return [self[column.id] for column in self.columns]

    def options(self) -> dict[str, Any]:
        typed = self.cleaned_data
        mapping = {column.name: typed[column.id] for column in self.columns if typed[column.id]}
        return {"mapping": mapping, "operation": typed.get("operation"), "skip_rejected": typed["skip_rejected"]}


@requires("view")
def imports(request: PageRequest, name: str) -> HttpResponse:
    table, picker, form = table_of(request.member, name), DocumentPicker(request), None
    if request.method == "POST":
        request.member.require("edit")
    if picker.reading:
        form = ImportForm(table, picker.reading, posted(request))
        if form.is_valid():
            with errors_on(form):
                return redirect(importing.start(request.member, table, picker.reading, **form.options()))
    page = paginate(request, table.imports.select_related("user").defer("faults"), 20)
    return render_form(request, "tables/imports.html", {"table": table, "picker": picker, "form": form, "page": page})


@requires("view")
def one_import(request: PageRequest, name: str, pk: str) -> HttpResponse:
    table = table_of(request.member, name)
    job = importing.import_of(table, pk)
    if request.htmx and job.status != job.Status.IMPORTING:
        return HttpResponse(headers={"HX-Refresh": "true"})
    template = "tables/import_progress.html" if request.htmx else "tables/import.html"
    return render(request, template, {"table": table, "job": job})


@requires("view")
def rejected(request: PageRequest, name: str, pk: str) -> HttpResponseBase:
    return importing.download_report(importing.import_of(table_of(request.member, name), pk))

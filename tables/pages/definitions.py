"""Listing, defining, changing and deleting tables."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, render_form
from studio.core.pages.pagination import paginate
from tables import alterations, imports
from tables.columns import Definition
from tables.definitions import create_table, delete_table, table_of
from tables.pages.forms import ColumnForms, TableForm
from tables.pages.imports import DocumentPicker


@requires("view")
def tables(request: PageRequest) -> HttpResponse:
    return render(request, "tables/list.html", {"page": paginate(request, request.member.org.tables.all())})


@requires("edit")
def new_table(request: PageRequest) -> HttpResponse:
    picker = DocumentPicker(request)
    reading = picker.reading
    if request.method != "POST":
        form = TableForm(initial={"name": imports.name_for(reading)} if reading else {})
        found = [column | {"source": column["name"]} for column in imports.columns_of(reading)] if reading else []
        columns = ColumnForms(initial=found)
        columns.extra = 0 if found else 3
    else:
        form, columns = TableForm(request.POST), ColumnForms(request.POST)
        if _both_valid(form, columns) and not picker.errors:
            with errors_on(form), transaction.atomic():
                table = create_table(request.member, _definition(form, columns, []))
                if not reading:
                    return redirect(table)
                sources = {row["name"]: row["source"] for row in _kept(columns) if row["source"]}
                return redirect(imports.start(request.member, table, reading, operation="insert", mapping=sources))
    context = {"form": form, "columns": columns, "picker": picker, "reading": reading}
    return render_form(request, "tables/define.html", context)


@requires("edit")
def table_columns(request: PageRequest, name: str) -> HttpResponse:
    table, preview = table_of(request.member, name), None
    if request.method != "POST":
        form = TableForm(initial={"name": table.name, "description": table.description, "layout": table.layout})
        initial = [c | {"choices": "\n".join(c["choices"]), "key": c["name"] in table.key} for c in table.columns]
        columns = ColumnForms(initial=initial)
    else:
        form, columns = TableForm(request.POST), ColumnForms(request.POST)
        if _both_valid(form, columns):
            with errors_on(form):
                if form.cleaned_data["layout"] != table.layout:
                    raise Conflict("Someone changed the columns after you opened this page. Reload it to see theirs.")
                preview = alterations.plan(table, _definition(form, columns, [c.id for c in table.key_fields]))
                # A confirmation holds only for the losses that were shown.
                if request.POST.get("confirmed", "") == preview.fingerprint or not preview.losses:
                    table = alterations.apply(request.member, preview)
                    messages.success(request, " ".join(["Saved.", *preview.effects]))
                    return redirect(table)
    context = {"table": table, "form": form, "columns": columns, "preview": None if form.errors else preview}
    return render_form(request, "tables/define.html", context)


def _both_valid(form: TableForm, columns: Any) -> bool:
    if form.is_valid() & columns.is_valid():
        return True
    if not columns.is_valid():
        form.add_error(None, "Some of the columns need attention: see the marked fields below.")
    return False


def _kept(columns: Any) -> list[dict[str, Any]]:
    return [column.cleaned_data for column in columns.ordered_forms]


def _definition(form: TableForm, columns: Any, old_key: list[str]) -> Definition:
    if not _kept(columns):
        raise ValidationError("Give the table at least one column.")
    # The form has no order for the key, so an existing one keeps its own.
    key = sorted((c for c in _kept(columns) if c["key"]), key=lambda c: [*old_key, c["id"]].index(c["id"]))
    return Definition(
        name=form.cleaned_data["name"],
        description=form.cleaned_data["description"],
        columns=[column.spec() for column in columns.ordered_forms],
        key=[column["name"] for column in key],
    )


@requires("edit")
@require_POST
def remove_table(request: PageRequest, name: str) -> HttpResponse:
    table = table_of(request.member, name)
    try:
        delete_table(request.member, table)
    except (Conflict, ValueError) as error:
        messages.error(request, str(error))
        return redirect("table_columns", name)
    messages.success(request, f"“{name}” is deleted.")
    return redirect("tables")

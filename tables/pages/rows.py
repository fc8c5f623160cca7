"""One row: added, edited in the grid or on a page of its own, and deleted."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import posted, render_form
from tables import edits, history, storage
from tables.definitions import table_of
from tables.models import Revision, Table
from tables.pages.forms import RowForm, as_typed
from tables.pages.grid import lines
from tables.writes import write_rows


@requires("edit")
def new_row(request: PageRequest, name: str) -> HttpResponse:
    table = table_of(request.member, name)
    form = RowForm(table, posted(request))
    if form.is_valid():
        try:
            if not any(form.typed().values()):
                raise ValueError("Fill in at least one column.")
            write_rows(request.member, table, [form.typed()], "insert")
        except ValueError as error:
            form.refuse(error)
        else:
            messages.success(request, "The row is added.")
            return redirect("table_new_row" if "another" in request.POST else "table", name)
    return render_form(request, "tables/new_row.html", {"table": table, "form": form})


@requires("view")
def row(request: PageRequest, name: str, number: int) -> HttpResponse:
    table, form, status = table_of(request.member, name), None, 200
    inline = bool(request.htmx) and request.member.can["edit"]
    if request.method == "POST":
        request.member.require("edit")
        form, status = _save(request, table, number)
        if form is None and not inline:
            messages.success(request, "Saved.")
            return redirect(request.path)
        table.refresh_from_db()
    current = storage.live(table).filter(number=number).first()
    context: dict[str, Any] = {"table": table, "number": number, "row": current}
    if inline and current and form is None and "edit" not in request.GET:
        return render(request, "tables/line.html", {"line": next(lines(table, [current])), "can_edit": True})
    if form is None and current:
        form = RowForm(table, initial=_shown(table, current), auto_id=f"row{number}_%s")
    if inline:
        return render(request, "tables/line_form.html", context | {"form": form}, status=status)
    if not (differences := history.of_row(table, number)):
        raise Http404
    return render(request, "tables/row.html", context | {"form": form, "differences": differences}, status=status)


def _shown(table: Table, row: Revision) -> dict[str, Any]:
    columns = list(table.fields.values())
    values = row.values(columns)
    return {"revision": row.revision} | {column.id: as_typed(values[column.name], column) for column in columns}


def _save(request: PageRequest, table: Table, number: int) -> tuple[RowForm | None, int]:
    """Saves only the cells that the person changed. Gives the form to show again, if there is one."""
    form = RowForm(table, request.POST, auto_id=f"row{number}_%s")
    if not form.is_valid():
        return form, 422
    revision, fields = form.cleaned_data["revision"], table.fields
    seen = next((found for found in history.revisions_of(table.pk, [number]) if found.revision == revision), None)
    if seen is None:
        raise Http404
    before = _shown(table, seen)
    changed = {name: value for name, value in form.typed().items() if value != before[fields[name].id]}
    try:
        if changed:
            edits.edit_row(table, number, changed, revision=revision, user=request.member.user)
    except ValueError as error:
        form.refuse(error)
        return form, 422
    except Conflict as error:
        told = str(error)
        if current := storage.live(table).filter(number=number).first():
            now = _shown(table, current)
            theirs = [f"{n} is now “{now[c.id]}”." for n, c in fields.items() if now[c.id] != before[c.id]]
            told = " ".join([told, *theirs, "Save again to make your changes on top of that."])
            form = RowForm(table, now | {fields[n].id: v for n, v in changed.items()}, auto_id=form.auto_id)
        form.add_error(None, told)
        return form, 409
    return None, 200


@requires("edit")
@require_POST
def remove_row(request: PageRequest, name: str, number: int) -> HttpResponse:
    table = table_of(request.member, name)
    form = RowForm(table, request.POST)
    revision = form.cleaned_data["revision"] if form.is_valid() else 0
    try:
        edits.delete_row(table, number, revision=revision, user=request.member.user)
    except (Conflict, ValueError) as error:
        messages.error(request, f"Nothing was deleted. {error}")
        return redirect("table_row", name, number)
    messages.success(request, f"Row {number} is deleted. Its values stay in the history.")
    return redirect(table)

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.pagination import paginate
from tables import history
from tables.definitions import table_of
from tables.pages.slices import Slices


@requires("view")
def changes(request: PageRequest, name: str) -> HttpResponse:
    table = table_of(request.member, name)
    page = paginate(request, history.changes_of(table).defer("columns"))
    return render(request, "tables/changes.html", {"table": table, "page": page})


@requires("view")
def change(request: PageRequest, name: str, pk: int) -> HttpResponse:
    table = table_of(request.member, name)
    found = get_object_or_404(history.changes_of(table), pk=pk)
    rows: Any = Slices(lambda offset, limit: history.of_change(found, offset, limit))
    context = {"table": table, "change": found, "page": paginate(request, rows, 25, total=found.size)}
    return render(request, "tables/change.html", context)

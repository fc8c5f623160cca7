from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from runs.connections import limits_of, prices_of
from studio.admin.connections import apply_changes, delete_connection, find_connection, save_connection
from studio.admin.connections_check import check_connection
from studio.admin.connections_form import ConnectionForm, insist_on_unlisted
from studio.core.budgeter.registry import ids_like
from studio.core.orgs.access import PageRequest, requires
from studio.core.orgs.models import Connection
from studio.core.pages.forms import errors_on, render_form

SUGGESTIONS = 20


@requires("administer")
def connection_list(request: PageRequest) -> HttpResponse:
    rows = [_described(connection) for connection in request.member.org.connections.all()]
    return render(request, "admin/connections/list.html", {"rows": rows})


@requires("administer")
def connection_form(request: PageRequest, connection_id: int | None = None) -> HttpResponse:
    org = request.member.org
    if connection_id is None:
        connection = Connection(org=org, default=not org.connections.exists())
    else:
        connection = find_connection(org, connection_id)
    form = ConnectionForm(request.POST if request.method == "POST" else None, connection)
    context = {"form": form, "title": connection.name, "id": connection_id} | _listed(form["model"].value() or "")
    if form.is_valid():
        with errors_on(form):
            changes = form.changes()
            if "test" in request.POST:
                apply_changes(connection, changes.given())
                context["check"] = check_connection(request.member, connection)
            else:
                insist_on_unlisted(changes)
                return _saved(request, connection, save_connection(request.member, changes, connection_id))
    return render_form(request, "admin/connections/form.html", context)


def _saved(request: PageRequest, before: Connection, after: Connection) -> HttpResponse:
    messages.success(request, f"Saved the connection “{after.name}”.")
    if before.encrypted_key and not after.encrypted_key:
        messages.warning(request, "Its stored key was removed. If it needs one, open it and enter the key again.")
    return HttpResponseClientRedirect(reverse("connections")) if request.htmx else redirect("connections")


@requires("administer")
def listed_model(request: PageRequest) -> HttpResponse:
    """What the registry says about the id being typed, and ids like it."""
    model = request.GET.get("model", "")[:200]
    suggestions = ids_like(model)[:SUGGESTIONS] if model else []
    return render(request, "admin/connections/listed.html", _listed(model) | {"suggestions": suggestions})


@require_POST
@requires("administer")
def connection_delete(request: PageRequest, connection_id: int) -> HttpResponse:
    delete_connection(request.member, connection_id)
    messages.success(request, "Deleted the connection.")
    return redirect("connections")


def _described(connection: Connection) -> dict[str, Any]:
    prices = prices_of(connection)
    return {"connection": connection, "limits": limits_of(connection), "rates": prices and prices.tiers[0]}


def _listed(model: str) -> dict[str, Any]:
    return {"listed": _described(Connection(model=model[:200]))} if model.strip() else {}


urlpatterns = [
    path("connections", connection_list, name="connections"),
    path("connections/new", connection_form, name="connection_new"),
    path("connections/listed", listed_model, name="connection_listed_model"),
    path("connections/<int:connection_id>", connection_form, name="connection"),
    path("connections/<int:connection_id>/delete", connection_delete, name="connection_delete"),
]

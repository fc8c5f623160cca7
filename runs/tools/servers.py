from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from runs.actions.base import count_of
from runs.actions.mcp_servers import ServerDefinition, definition_of, refresh_server, remove_server, save_server
from runs.tools.forms import SERVER_WORDING, DefinitionForm
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, render_form
from studio.core.pages.pagination import paginate


@requires("view")
def servers(request: PageRequest) -> HttpResponse:
    return render(request, "tools/servers.html", {"page": paginate(request, request.member.org.mcp_servers.all())})


@requires("view")
def server(request: PageRequest, name: str) -> HttpResponse:
    found = get_object_or_404(request.member.org.mcp_servers, name=name)
    picked = {action.config["tool"]: action.name for action in found.actions.all()}
    offered = [tool | {"name": name, "action": picked.get(name)} for name, tool in found.tools.items()]
    return render(request, "tools/server.html", {"server": found, "page": paginate(request, offered, 100)})


@requires("administer")
def edit_server(request: PageRequest, name: str = "") -> HttpResponse:
    admin = request.member
    old = get_object_or_404(admin.org.mcp_servers, name=name) if name else None
    form = DefinitionForm(request, admin.org, ServerDefinition, definition_of(old) if old else {}, {}, SERVER_WORDING)
    if form.is_valid():
        with errors_on(form):
            saved = save_server(admin, ServerDefinition.model_validate(form.definition), old)
            messages.success(request, f"Connected. The server offers {count_of(len(saved.tools), 'tool')}.")
            return redirect("mcp_server", saved.name)
    return render_form(request, "tools/server_form.html", {"form": form, "server": old})


@require_POST
@requires("administer")
def refresh(request: PageRequest, name: str) -> HttpResponse:
    try:
        saved = refresh_server(request.member, get_object_or_404(request.member.org.mcp_servers, name=name))
        messages.success(request, f"The server offers {count_of(len(saved.tools), 'tool')}.")
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect("mcp_server", name)


@require_POST
@requires("administer")
def delete(request: PageRequest, name: str) -> HttpResponse:
    try:
        remove_server(request.member, get_object_or_404(request.member.org.mcp_servers, name=name))
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("mcp_server", name)
    messages.success(request, f"“{name}” is deleted.")
    return redirect("mcp_servers")

import hashlib
import re
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from runs.actions.defining import DEFINITIONS, cases_using, define, definition_of, remove
from runs.actions.kinds import spec_of
from runs.actions.trying import TRYABLE, Tried, try_tool
from runs.context.results import render as as_text
from runs.models import Action
from runs.models.actions import ActionKind
from runs.tools.forms import DefinitionForm
from studio.core.errors import Conflict
from studio.core.fields import json_text
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.pagination import paginate
from studio.core.pages.schema_forms import SchemaForm

LONGEST_SHOWN = 20_000
KINDS = [
    (ActionKind.TABLE_QUERY, "search", "Filter, sort and total the rows of one of your tables."),
    (ActionKind.TABLE_WRITE, "table", "Add or update rows, such as findings or holds."),
    (ActionKind.HTTP, "globe", "Read from another system, or change something in it, through its API."),
    (ActionKind.MCP, "plug", "Pick from the tools of a server that an admin has added."),
    (ActionKind.CASE, "workflow", "Hand part of the work to a published case, inside the caller's caps."),
]


@requires("view")
def tools(request: PageRequest) -> HttpResponse:
    actions = request.member.org.actions.select_related("table", "case", "server").defer("server__tools")
    return render(request, "tools/list.html", {"page": paginate(request, actions)})


@requires("edit")
def new_tool(request: PageRequest) -> HttpResponse:
    kind = request.GET.get("kind", "")
    if kind not in DEFINITIONS:
        return render(request, "tools/kinds.html", {"kinds": KINDS})
    fixed, initial = {"kind": kind}, {name: request.GET[name] for name in ("table", "case") if name in request.GET}
    if kind == ActionKind.MCP:
        if not request.GET.get("tool"):
            return redirect("mcp_servers")
        fixed |= {"server": request.GET.get("server", ""), "tool": request.GET["tool"]}
        initial["name"] = re.sub(r"[^A-Za-z0-9_-]", "_", fixed["tool"]).lstrip("0123456789_-")[:60]
    return _edit(request, None, initial, fixed)


@requires("edit")
def edit_tool(request: PageRequest, name: str) -> HttpResponse:
    action = get_object_or_404(request.member.org.actions, name=name)
    initial = definition_of(action)
    # Shown as the default, approval follows the method when an owner turns a read into a change.
    if action.requires_approval == _changes_outside(action):
        del initial["requires_approval"]
    fixed = {field: value for field, value in initial.items() if field in ("name", "kind", "server", "tool")}
    return _edit(request, action, initial, fixed)


def _edit(request: PageRequest, action: Action | None, initial: dict[str, Any], fixed: dict[str, Any]) -> HttpResponse:
    org, model = request.member.org, DEFINITIONS[fixed["kind"]]
    form = DefinitionForm(request, org, model, initial, fixed)
    if form.is_valid():
        with errors_on(form):
            saved = define(request.member, model.model_validate(form.definition), action)
            said = "Saved. It applies from the next run." if action else "Saved. Cases can now pick this tool."
            messages.success(request, said)
            return redirect("tool", saved.name)
    context = {"form": form, "action": action, "kind": ActionKind(fixed["kind"])}
    return render_form(request, "tools/form.html", context)


def _changes_outside(action: Action) -> bool:
    return DEFINITIONS[action.kind].model_validate(definition_of(action)).changes_outside(action.org)


@requires("view")
def tool(request: PageRequest, name: str) -> HttpResponse:
    member = request.member
    action = get_object_or_404(member.org.actions, name=name)
    context: dict[str, Any] = {"action": action, "cases": cases_using(action), "changes": _changes_outside(action)}
    try:
        spec = context["spec"] = spec_of(action)
    except ValueError as error:
        return render(request, "tools/tool.html", context | {"problem": str(error)})
    if action.kind in TRYABLE and member.can["edit"]:
        form = context["form"] = SchemaForm({"additionalProperties": False} | spec.parameters, posted(request))
        if form.is_valid():
            with errors_on(form):
                context |= _shown(_try(request, action, form.value))
    return render_form(request, "tools/tool.html", context)


def _try(request: PageRequest, action: Action, arguments: dict[str, Any]) -> Tried:
    """A confirmation counts once, and only for the call that was shown."""
    call = hashlib.sha256(json_text([definition_of(action), arguments]).encode()).hexdigest()
    confirmed = request.session.pop("tool_call_shown", None) == call and "confirmed" in request.POST
    tried = try_tool(request.member, action, arguments, confirmed)
    if tried.outcome == "needs_confirmation":
        request.session["tool_call_shown"] = call
    return tried


def _shown(tried: Tried) -> dict[str, Any]:
    text = as_text(tried.result)
    return {"tried": tried, "answer": text[:LONGEST_SHOWN], "left_out": max(len(text) - LONGEST_SHOWN, 0)}


@require_POST
@requires("edit")
def delete_tool(request: PageRequest, name: str) -> HttpResponse:
    try:
        remove(request.member, get_object_or_404(request.member.org.actions, name=name))
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("tool", name)
    messages.success(request, f"“{name}” is deleted.")
    return redirect("tools")

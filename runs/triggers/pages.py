from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from runs.models import Trigger, TriggerKind
from runs.triggers import causes, defining, inbound
from runs.triggers.defining import TriggerChange, trigger_of
from runs.triggers.forms import FORMS, fixed_in_words, inputs_form
from studio.core.errors import Conflict, sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.pagination import paginate


@requires("view")
def triggers(request: PageRequest) -> HttpResponse:
    org = request.member.org
    cases = org.cases.filter(archived=False, published__isnull=False).only("org", "slug", "name")
    page = paginate(request, org.triggers.select_related("case").defer("case__draft"))
    return render(request, "triggers/list.html", {"page": page, "cases": cases})


@requires("view")
def case_triggers(request: PageRequest, slug: str) -> HttpResponse:
    case = get_object_or_404(request.member.org.cases, slug=slug)
    context = {"case": case, "page": paginate(request, case.triggers.all()), "kinds": TriggerKind.choices}
    return render(request, "triggers/of_case.html", context)


@never_cache
@requires("edit")
def new(request: PageRequest, slug: str) -> HttpResponse:
    case = get_object_or_404(request.member.org.cases, slug=slug)
    kind = request.GET.get("kind", TriggerKind.SCHEDULE)
    if kind not in TriggerKind.values:
        raise Http404
    return _form_page(request, Trigger(org=request.member.org, case=case, kind=kind, name=case.name))


@requires("edit")
def edit(request: PageRequest, trigger_id: str) -> HttpResponse:
    return _form_page(request, trigger_of(request.member, trigger_id))


def _form_page(request: PageRequest, trigger: Trigger) -> HttpResponse:
    kind, is_new = TriggerKind(trigger.kind), not trigger.pk
    form, inputs = FORMS[kind](posted(request), trigger), inputs_form(posted(request), trigger)
    if inputs.is_valid() and form.is_valid():
        try:
            change, secret = form.change(inputs.value), ""
            if is_new:
                trigger, secret = defining.create_trigger(request.member, trigger.case, kind, change)
            else:
                defining.change_trigger(request.member, trigger, change)
            return _page(request, trigger, secret=secret) if secret else redirect(trigger)
        except ValidationError as error:
            about_inputs = any(field.startswith("inputs.") for field in error.update_error_dict({}))
            blamed: forms.BaseForm = inputs if about_inputs else form
            with errors_on(blamed):
                raise
    context = {"trigger": trigger, "form": form, "inputs": inputs, "is_new": is_new}
    return render_form(request, "triggers/form.html", context)


@requires("view")
def trigger_page(request: PageRequest, trigger_id: str) -> HttpResponse:
    return _page(request, trigger_of(request.member, trigger_id))


def _page(request: PageRequest, trigger: Trigger, **context: Any) -> HttpResponse:
    fields = ("trigger", "cause", "outcome", "detail", "created", "run__status")
    context |= {
        "trigger": trigger,
        "fixed": fixed_in_words(trigger),
        "page": paginate(request, trigger.firings.select_related("run").only(*fields)),
        "next_times": [trigger.schedule.local(slot) for slot in trigger.next_times],
        "site": settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "triggers/trigger.html", context)


@never_cache
@require_POST
@requires("edit")
def act(request: PageRequest, trigger_id: str) -> HttpResponse:
    member, trigger = request.member, trigger_of(request.member, trigger_id)
    try:
        match request.POST.get("do", "").split():
            case ["pause" | "resume" as verb]:
                defining.change_trigger(member, trigger, TriggerChange(enabled=verb == "resume"))
            case ["run"]:
                causes.run_now(member, trigger)
            case ["retry", firing_id] if firing_id.isprintable():
                causes.try_again(member, get_object_or_404(trigger.firings, pk=firing_id))
            case ["secret"]:
                return _page(request, trigger, secret=defining.replace_secret(member, trigger))
            case ["delete"]:
                defining.delete_trigger(member, trigger)
                messages.success(request, f"“{trigger}” is deleted. Its runs stay.")
                return redirect("case_triggers", trigger.case.slug)
    except (Conflict, ValidationError) as error:
        messages.error(request, sentence(error))
    return redirect(trigger)


urlpatterns = [
    path("triggers", triggers, name="triggers"),
    path("triggers/<trigger_id>", trigger_page, name="trigger"),
    path("triggers/<trigger_id>/edit", edit, name="trigger_edit"),
    path("triggers/<trigger_id>/act", act, name="trigger_act"),
    path("cases/<slug:slug>/triggers", case_triggers, name="case_triggers"),
    path("cases/<slug:slug>/triggers/new", new, name="trigger_new"),
    path("hooks/<slug:trigger_id>", inbound.receive, name="trigger_hook"),
]

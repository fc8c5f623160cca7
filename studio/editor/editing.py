"""The editor's page, and the two panels that follow it as it is changed."""

from typing import Any

import pydantic
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.engine.planning import check_content
from studio.core.cases.models import Case
from studio.core.errors import sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.schema_forms.values import without_blanks
from studio.core.text import storable
from studio.editor.advice import say_what_it_returns
from studio.editor.drafts import changed, checked, input_names
from studio.editor.forecast import AgentForecast, forecast
from studio.editor.forms import ContentForm, MergingForm
from studio.editor.lifecycle import case_of
from studio.editor.match_rate import match_rate, with_proposed_rules
from studio.editor.outline import outline
from studio.editor.publishing import save_merged
from studio.editor.wording import clash_in_words, lines_of

PROPOSED = "These rules are a guess from the files. Make sure that they check every amount and date that matters."
SEGMENT_NAMES = {"system_prompt": "System prompt", "tools_schema": "Tool descriptions", "memory": "Previous run"}


@requires("view")
def case(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    if request.method != "POST" and not request.member.can["edit"]:
        content = case.published.content if case.published else case.draft
        context = {"case": case, "lines": lines_of(case.org, content), "on_editor": True}
        return render(request, "editor/read_only.html", context)
    request.member.require("edit")
    form = ContentForm(case, posted(request), request.GET.get("step", ""))
    if form.reshaped:
        _apply_fix(request.POST.get("_fix", ""), case, form)
        if "_propose" in request.POST and form.open_step.get("type") == "match":
            _propose_rules(case, form)
        return HttpResponse(form.render())
    clashes = []
    if form.is_valid():
        clashes = saved(request, case, form, {"content": form.start}, {"content": form.value})
        if not clashes:
            samples = {name: form.samples[name] for name in input_names(case.draft, "document") if name in form.samples}
            Case.objects.filter(pk=case.pk).update(samples=samples)
            if "publish" in request.POST:
                return redirect("case_publish", slug)
            if "by_hand" in request.POST:
                return redirect("case_step_through", slug)
            if "try" in request.POST:
                return redirect(reverse("case_launch", args=[slug]) + "?draft")
            messages.success(request, "Draft saved.")
            return redirect(case.get_absolute_url() + ("" if form.open is None else f"?step={form.open}"))
    return _page(request, case, form, clashes)


def saved(
    request: PageRequest, case: Case, form: MergingForm, base: dict[str, Any], mine: dict[str, Any]
) -> list[dict[str, str]]:
    """Saves the part of the case that the form holds, or returns the clashes that someone must settle first."""
    choices = {name.removeprefix("clash:"): request.POST[name] for name in request.POST if name.startswith("clash:")}
    clashes = save_merged(request.member, case, base, mine, choices)
    # The choices made so far come back with the next post.
    form.choices = choices
    return [clash_in_words(form, clash) for clash in clashes]


def page_with_problems(request: PageRequest, case: Case) -> HttpResponse | None:
    """The editor with a message beside each field that stands in the way of publishing, if any does."""
    try:
        check_content(case.org, checked(case.draft))
    except ValidationError as error:
        form = ContentForm(case, {})
        form.is_valid()
        with errors_on(form):
            raise error
        form.open = next((index for index, card in enumerate(form.cards) if card.is_open), None)
        return _page(request, case, form, [])
    return None


def _page(request: PageRequest, case: Case, form: ContentForm, clashes: list[dict[str, str]]) -> HttpResponse:
    context = {"case": case, "form": form, "clashes": clashes, "on_editor": True}
    response = render_form(request, "editor/edit.html", context)
    response.status_code = 409 if clashes else response.status_code
    return response


def _apply_fix(advice_id: str, case: Case, form: ContentForm) -> None:
    for advice in forecast(case.org, form.settled_value, case).advice if advice_id else ():
        if advice.id == advice_id:
            form.show(advice.applied_to(form.settled_value))
            form.notice = "success", f"Done: {advice.fix[:1].lower()}{advice.fix[1:]}. Save the draft to keep it."


def _propose_rules(case: Case, form: ContentForm) -> None:
    try:
        step = with_proposed_rules(case.org, without_blanks(form.open_step), form.samples)
    except (ValueError, ValidationError) as error:
        form.notice = "warning", f"No rules to suggest. {sentence(error)}"
    else:
        form.show(changed(form.value, ["steps", str(form.open)], step))
        form.notice = "info", PROPOSED


@require_POST
@requires("edit")
def forecast_panel(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    form = ContentForm(case, request.POST, checks=False)
    refused = _describe_tool(request) if "_describe" in request.POST else None
    found = forecast(case.org, form.value, case)
    in_hand = [agent for agent in found.agents if agent.step == form.open_step.get("name")]
    agents = [(agent, _bars(agent)) for agent in in_hand or found.agents]
    context = {"case": case, "refused": refused, "forecast": found, "agents": agents}
    drawing = {"outline": outline(form.value, form.open)} if "steps" in form.value else {}
    return render(request, "editor/forecast.html", context | drawing)


def _describe_tool(request: PageRequest) -> dict[str, str] | None:
    """Why it could not be done, if it could not."""
    tool, typed = (storable(request.POST.get(name, "")) for name in ("_describe", "_returns"))
    try:
        say_what_it_returns(request.member, tool, typed)
    except (ValidationError, pydantic.ValidationError) as error:
        return {"tool": tool, "typed": typed, "reason": sentence(error)}
    return None


def _bars(agent: AgentForecast) -> dict[str, Any]:
    """Percentages of the largest prompt, as text so that no locale rewrites them."""
    whole, start, bars = max(agent.limit, agent.tokens, 1), 0.0, []
    for name, tokens in agent.segments.items():
        width = max(100 * tokens / whole, 0.8)
        label = SEGMENT_NAMES.get(name, name.capitalize())
        bars.append({"name": name, "label": label, "tokens": tokens, "x": f"{start:.2f}", "width": f"{width:.2f}"})
        start += width
    return {"segments": bars, "trigger": f"{100 * agent.trigger / whole:.2f}"}


@require_POST
@requires("edit")
def match_rate_panel(request: PageRequest, slug: str) -> HttpResponse:
    form = ContentForm(case_of(request.member, slug), request.POST, checks=False)
    if form.open_step.get("type") != "match":
        return HttpResponse()
    context: dict[str, Any] = {}
    try:
        context["summary"] = match_rate(request.member.org, form.open_step, form.samples)
    except ValidationError as error:
        path, problems = next(iter(error.update_error_dict({}).items()))
        name = form.field_for(f"steps.{form.open}.{path}")
        context["problem"] = f"{form[name].label}: {problems[0].message}" if name else problems[0].message
    except ValueError as error:
        context["problem"] = str(error)
    return render(request, "editor/match_rate.html", context)

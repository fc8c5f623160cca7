"""The list of cases, and each case's settings, publishing and history."""

import json

import pydantic
from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from runs.models import Run
from runs.trials.rehearsing import rehearsal_of_draft
from studio.core.api.encoding import exact_json
from studio.core.content.schema import dump_content, parse_content
from studio.core.errors import Conflict, sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate
from studio.core.text import storable
from studio.editor import lifecycle
from studio.editor.drafts import Draft
from studio.editor.editing import page_with_problems, saved
from studio.editor.forms import Settings, SettingsForm
from studio.editor.lifecycle import CaseFile, case_of, revision_of
from studio.editor.publishing import create_case, publish
from studio.editor.wording import differences, lines_of

LARGEST_FILE_MB = 2


class FilterForm(Form):
    search = forms.CharField(required=False, widget=forms.SearchInput)
    show = forms.ChoiceField(required=False, choices=[("", "In use"), ("archived", "Archived")])


class NewCaseForm(Form):
    name = forms.CharField(max_length=120, help_text="Such as “Monthly bank reconciliation”.")
    kind = forms.ChoiceField(
        label="How it works",
        initial="workflow",
        widget=forms.RadioSelect,
        choices=[
            ("workflow", "Workflow: steps in a fixed order, such as match, judge the exceptions, approve"),
            ("agent", "Agent: one objective, which a model works toward with the tools you give it"),
        ],
    )


class ImportForm(Form):
    file = forms.FileField(help_text="A file made by Export, here or in another Process Studio.")

    def clean_file(self) -> CaseFile:
        file = self.cleaned_data["file"]
        if file.size > LARGEST_FILE_MB * 2**20:
            raise ValidationError(f"A case's file is at most {LARGEST_FILE_MB} MB.")
        try:
            return CaseFile.model_validate(storable(exact_json(file.read().decode("utf-8-sig"))))
        except pydantic.ValidationError as error:
            raise ValidationError(f"This is not an exported case ({sentence(error)[:300]}).") from None
        except (ValueError, RecursionError):
            raise ValidationError(
                "This is not an exported case. Choose a file whose name ends in .case.json."
            ) from None


class VersionForm(Form):
    """Names the draft that its page showed."""

    version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=2**31 - 1)


class PublishForm(VersionForm):
    note = forms.CharField(required=False, max_length=2000, label="What changed, and why", help_text="Optional.")


@requires("view")
def cases(request: PageRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    asked = form.cleaned_data if form.is_valid() else {}
    found = request.member.org.cases.filter(archived=bool(asked.get("show"))).select_related("published")
    for word in asked.get("search", "").split()[:10]:
        found = found.filter(Q(name__icontains=word) | Q(slug__icontains=word) | Q(description__icontains=word))
    latest = Run.objects.filter(org=request.member.org, case=OuterRef("pk"), parent=None, trial=False).order_by(
        "-created"
    )
    found = found.annotate(last_status=Subquery(latest.values("status")[:1]))
    return render(request, "editor/list.html", {"form": form, "page": paginate(request, found)})


@requires("edit")
def new(request: PageRequest) -> HttpResponse:
    form = NewCaseForm(posted(request))
    if form.is_valid():
        name = form.cleaned_data["name"]
        draft: Draft = {"steps": []} if form.cleaned_data["kind"] == "workflow" else {}
        with errors_on(form):
            return redirect(create_case(request.member, lifecycle.free_slug(request.member.org, name), name, draft))
    return render_form(request, "editor/new.html", {"form": form})


@requires("edit")
def import_file(request: PageRequest) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with errors_on(form):
            case = lifecycle.import_case(request.member, form.cleaned_data["file"])
            messages.success(request, "Imported as a draft. Publishing checks that everything it names exists here.")
            return redirect(case)
    return render_form(request, "editor/import.html", {"form": form})


@requires("view")
def export(request: PageRequest, slug: str, number: int | None = None) -> HttpResponse:
    case = case_of(request.member, slug)
    file = lifecycle.exported(case, None if number is None else revision_of(case, number))
    text = json.dumps(file.model_dump(), indent=2, ensure_ascii=False)
    headers = {"Content-Disposition": f'attachment; filename="{case.slug}.case.json"'}
    return HttpResponse(text + "\n", "application/json", headers=headers)


@requires("edit")
def settings(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    form, clashes = SettingsForm(case, posted(request)), []
    if form.is_valid():
        with errors_on(form):
            Settings.model_validate(form.value)
            clashes = saved(request, case, form, form.start, form.value)
            if not clashes:
                messages.success(request, "Saved.")
                return redirect("case_settings", slug)
    return render_form(request, "editor/settings.html", {"case": case, "settings_form": form, "clashes": clashes})


@requires("edit")
def publishing(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    if problems := page_with_problems(request, case):
        return problems
    form = PublishForm(posted(request), initial={"version": case.draft_version})
    if form.is_valid():
        if form.cleaned_data["version"] != case.draft_version:
            form = PublishForm({"version": case.draft_version, "note": form.cleaned_data["note"]})
            form.add_error(None, "Someone changed the draft meanwhile. Look at the changes again, then publish.")
        else:
            with errors_on(form):
                # A second click finds nothing left to publish.
                if case.has_changes:
                    number = publish(request.member, case, form.cleaned_data["note"]).number
                    messages.success(request, f"Published as revision {number}. The next run uses it.")
                return redirect(case)
    before = case.published.content if case.published else {}
    changes = differences(case.org, before, dump_content(parse_content(case.draft)))
    rehearsal = rehearsal_of_draft(case, parse_content(case.draft))
    context = {"case": case, "form": form, "changes": changes, "current": rehearsal}
    return render_form(request, "editor/publish.html", context)


@requires("view")
def history(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    revisions = case.revisions.select_related("published_by").defer("content")
    return render(request, "editor/history.html", {"case": case, "page": paginate(request, revisions)})


@requires("view")
def revision(request: PageRequest, slug: str, number: int) -> HttpResponse:
    case = case_of(request.member, slug)
    shown, earlier = revision_of(case, number), case.revisions.filter(number=number - 1).first()
    context = {"case": case, "revision": shown, "lines": lines_of(case.org, shown.content)}
    changes = {"changes": differences(case.org, earlier.content, shown.content)} if earlier else {}
    return render(request, "editor/revision.html", context | changes)


@require_POST
@requires("edit")
def restore(request: PageRequest, slug: str, number: int) -> HttpResponse:
    case, form = case_of(request.member, slug), VersionForm(request.POST)
    version = form.cleaned_data["version"] if form.is_valid() else 0
    try:
        lifecycle.restore(request.member, case, revision_of(case, number), version)
    except Conflict as error:
        messages.error(request, f"{error} Nothing was restored.")
        return redirect("case_revision", slug, number)
    messages.success(request, f"The draft is now revision {number}. Publish it for runs to use it.")
    return redirect(case)


@require_POST
@requires("edit")
def duplicate(request: PageRequest, slug: str) -> HttpResponse:
    copy = lifecycle.duplicate(request.member, case_of(request.member, slug))
    messages.success(request, "This is the copy. It stays a draft until you publish it.")
    return redirect(copy)


@require_POST
@requires("edit")
def archive(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    lifecycle.set_archived(request.member, case, request.POST.get("archived") != "no")
    return redirect(case)

"""The form that launches a case, built from its inputs."""

import hashlib
import secrets
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from documents.uploads import upload
from runs.engine.launch import launch
from runs.engine.plan import TrialMode
from runs.engine.planning import agents_of
from runs.engine.values import as_list, values_schema
from runs.models import Run
from studio.core.cases.models import Case
from studio.core.content.schema import Content, parse_content
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.formats import words
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema
from studio.editor.drafts import checked, object_at
from studio.editor.editing import page_with_problems
from studio.editor.lifecycle import case_of
from studio.editor.pickers import Pickers


class LaunchForm(SchemaForm):
    layouts = {"document": "editor/fields/document.html"}

    # An input's name starts with a letter, so it can never be one of these.
    _trial = forms.BooleanField(
        required=False, label="Trial run", help_text="Tools say what they would change, and change nothing."
    )
    _reads = forms.BooleanField(
        required=False,
        label="Allow read-only calls to other systems",
        help_text="Otherwise a trial calls none, and says which calls it left out.",
    )
    _token = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: PageRequest, content: Content, initial: dict[str, Any], trial: bool) -> None:
        self.request, self.inputs = request, {value.name: value for value in content.inputs}
        self.refusals: dict[str, list[str]] = {}
        self.pickers = Pickers(request.member.org, [initial, [list(each) for each in request.POST.lists()]])
        initial = {name: value for name, value in initial.items() if name in self.inputs and value is not None}
        super().__init__(values_schema(content.inputs), posted(request), initial=initial, hints=self._hint)
        self.initial = {"_trial": trial, "_token": secrets.token_hex(16)}

    def _hint(self, path: Path, schema: Schema, value: Any) -> Schema:
        if schema.get("format") == "document":
            schema = schema | {"x-options": self.pickers.document_options(), "description": ""}
        if len(path) != 1 or path[0] not in self.inputs:
            return schema
        declared = self.inputs[str(path[0])]
        title = (declared.label or words(declared.name)) + ("" if declared.required else " (optional)")
        layout = {"x-layout": "document", "x-noun": "document"} if declared.type == "document" else {}
        return schema | {"title": title, "description": ""} | layout

    def take_uploads(self) -> None:
        """An uploaded file becomes a document and is chosen, so that an error elsewhere does not lose it."""
        value = dict(self.value)
        for name, declared in self.inputs.items():
            for file in self.request.FILES.getlist(f"upload:{name}") if declared.type == "document" else ():
                try:
                    held = f"doc:{upload(self.request.member, file).pk}"
                except ValidationError as error:
                    self.refusals[name] = error.messages
                else:
                    value[name] = [*as_list(value.get(name)), held] if declared.multiple else held
        self.pickers = Pickers(self.request.member.org, value)
        self.show(value)

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        for name, messages in self.refusals.items():
            self.errors.pop(name, None)
            self.add_error(name, ValidationError(messages))
        return None

    def field_for(self, path: str) -> str | None:
        return super().field_for(path.removeprefix("inputs.")) if path.startswith("inputs.") else None

    @property
    def not_ready(self) -> list[Any]:
        chosen = [self.pickers.documents.get(str(held)) for value in self.value.values() for held in as_list(value)]
        return [document for document in chosen if document and document.reading_id is None]

    @property
    def is_only_waiting(self) -> bool:
        statuses = {document.status for document in self.not_ready}
        return self.is_bound and not self.errors and statuses == {"processing"}


@never_cache
@requires("edit")
def launch_page(request: PageRequest, slug: str) -> HttpResponse:
    org, case = request.member.org, case_of(request.member, slug)
    of_draft = "draft" in request.GET
    if case.archived or not (case.published or of_draft):
        return render(request, "editor/launch.html", {"case": case})
    if of_draft and (problems := page_with_problems(request, case)):
        return problems
    content = parse_content(case.published.content) if case.published and not of_draft else checked(case.draft)
    key = _key(request, case)
    if key and (earlier := org.runs.filter(idempotency_key=key).first()):
        return redirect("run", earlier.pk)
    previous = _run_named(request, "previous")
    like = previous or _run_named(request, "like")
    initial = object_at(object_at(like.plan, "values"), "input") if like else case.samples if of_draft else {}
    form = LaunchForm(request, content, initial, like.trial if like else of_draft)
    if request.FILES:
        form.take_uploads()
    if form.is_valid() and not form.is_only_waiting:
        with errors_on(form):
            trial = form.cleaned_data["_trial"]
            mode = TrialMode(allow_reads=trial and form.cleaned_data["_reads"])
            options = {"case": case, "previous": previous, "trial": trial, "mode": mode}
            return redirect("run", _launch(request, content if of_draft else None, form.value, key, options).pk)
    unconnected = not org.connections.exists() and any(not getattr(it, "over", None) for _, it in agents_of(content))
    context = {"case": case, "form": form, "previous": previous, "of_draft": of_draft, "unconnected": unconnected}
    return render_form(request, "editor/launch.html", context)


def _launch(request: PageRequest, content: Content | None, inputs: Any, key: str, options: dict[str, Any]) -> Run:
    org = request.member.org
    try:
        return launch(org, content, inputs, user=request.member.user, idempotency_key=key, **options)
    except ValidationError:
        # Two posts at once each upload their own copy of a file, so the second differs from the first.
        if key and (earlier := org.runs.filter(idempotency_key=key).first()):
            return earlier
        raise


def _key(request: PageRequest, case: Case) -> str:
    """The same page posted with the same values launches once."""
    if not request.POST.get("_token") or "_change" in request.POST:
        return ""
    fields = sorted((name, values) for name, values in request.POST.lists() if name != "csrfmiddlewaretoken")
    digest = hashlib.sha256(repr((case.pk, request.GET.urlencode(), fields)).encode())
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            digest.update(name.encode())
            for chunk in file.chunks():
                digest.update(chunk)
    return f"form:{digest.hexdigest()}"


def _run_named(request: PageRequest, parameter: str) -> Run | None:
    run_id = request.GET.get(parameter, "").replace("\0", "?")
    return get_object_or_404(request.member.org.runs, pk=run_id) if run_id else None

"""The pages on which an owner plays the model."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from documents.models import Document
from runs.actions.builtin import COMPLETE
from runs.engine.launch import launch
from runs.engine.plan import ActionSpec, TrialMode
from runs.models import Run, Status, Step, Turn
from runs.pages.run import run_of
from runs.pages.step import prompt_context
from runs.reviews.deciding import open_reviews
from runs.trials.playing import actions_of, call_of, play, waiting_turn
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.formats import words
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema
from studio.editor.drafts import checked
from studio.editor.editing import page_with_problems
from studio.editor.launching import LaunchForm
from studio.editor.lifecycle import case_of

MOST_UNFOLDED = 5


class StepThroughForm(LaunchForm):
    _trial = None  # type: ignore[assignment]
    _model = forms.CharField(
        required=False,
        max_length=200,
        label="Model to imitate (optional)",
        help_text="Such as gpt-4o-mini. Only its window and prices are used. Empty means the case's own connection.",
    )
    _window = forms.IntegerField(
        required=False,
        min_value=1024,
        max_value=10**8,
        label="Context window (optional)",
        help_text="In tokens. A small one, such as 4096, shows compaction within a few turns.",
    )


class TurnForm(SchemaForm):
    """An action's arguments. They may be incomplete, as a model's may."""

    _text = forms.CharField(
        required=False, max_length=100_000, label="Thought (optional)", widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, request: PageRequest, turn: Turn, spec: ActionSpec | None) -> None:
        plan = turn.run.plan
        named = Document.objects.filter(org=request.member.org, pk__in=list(plan["documents"])).values_list(
            "pk", "name"
        )
        self.judged: list[str] = plan["batch"]["ids"] if plan["batch"] and spec and spec.name == COMPLETE else []
        initial = {"opinions": [{"id": each, "decision": "unsure", "confidence": 1} for each in self.judged]}
        super().__init__(
            spec.parameters if spec else {"properties": {}},
            posted(request),
            initial=initial if self.judged else {},
            documents=[(f"doc:{pk}", name) for pk, name in named],
            hints=self._hint,
            partial=True,
        )
        if turn.wants_summary:
            self.fields["_text"].label, self.fields["_text"].widget = "Your summary", forms.Textarea({"rows": 8})

    def _hint(self, path: Path, schema: Schema, value: Any) -> Schema:
        if not path and (self.judged or len(schema.get("properties", ())) > MOST_UNFOLDED):
            return schema | {"x-first": schema.get("required", []), "x-more": "Optional arguments"}
        return schema | {"enum": self.judged} if self.judged and path[-1:] == ("id",) else schema

    def field_for(self, path: str) -> str | None:
        return "_text" if path == "text" else super().field_for(path)


@never_cache
@requires("edit")
def start(request: PageRequest, slug: str) -> HttpResponse:
    case = case_of(request.member, slug)
    if problems := page_with_problems(request, case):
        return problems
    content = checked(case.draft)
    form = StepThroughForm(request, content, case.samples, trial=True)
    if request.FILES:
        form.take_uploads()
    if form.is_valid() and not form.is_only_waiting:
        said = form.cleaned_data
        mode = TrialMode(by_hand=True, model=said["_model"], context_window=said["_window"], allow_reads=said["_reads"])
        with errors_on(form):
            run = launch(case.org, content, form.value, case=case, user=request.member.user, trial=True, mode=mode)
            return redirect("run_turn", run.pk)
    return render_form(request, "trying/step_through.html", {"case": case, "form": form})


@never_cache
@requires("edit")
def turn_page(request: PageRequest, run_id: str) -> HttpResponse:
    """Whatever the run wants next: a turn, a decision, or a moment."""
    run = run_of(request, run_id)
    if request.method == "POST":
        number = request.POST.get("_turn", "")
        pk = int(number) if number.isdecimal() and len(number) < 18 else 0
        turn: Turn | None = get_object_or_404(Turn, run__root_id=run.root_id, pk=pk)
    else:
        turn = waiting_turn(run)
    if turn:
        return _turn(request, run, turn)
    if not run.is_live:
        return redirect("run", run.pk)
    return render(request, "trying/between_turns.html", {"run": run, "review": open_reviews(run).first()})


@requires("edit")
def turn_ready(request: PageRequest, run_id: str) -> HttpResponse:
    run = run_of(request, run_id)
    has_moved = not run.is_live or waiting_turn(run) or (run.status == Status.PAUSED and open_reviews(run).exists())
    return HttpResponseClientRefresh() if has_moved else HttpResponse(status=204)


def _turn(request: PageRequest, run: Run, turn: Turn) -> HttpResponse:
    actions = actions_of(turn)
    first = COMPLETE if turn.run.plan["batch"] else next(iter(actions), "")
    spec = actions.get(request.GET.get("action", "")) or actions.get(first)
    form = TurnForm(request, turn, spec)
    if form.is_valid():
        with errors_on(form):
            try:
                play(request.member, turn, spec.name if spec else "", form.value, form.cleaned_data["_text"])
            except Conflict as error:
                messages.warning(request, str(error))
            return redirect("run_turn", run.pk)
    context = {
        "run": run,
        "turn": turn,
        "form": form,
        "spec": spec,
        "choices": [(name, words(name.strip("_")) if name.startswith("__") else name) for name in actions],
        "limits": turn.run.plan["frame"],
        "most_turns": turn.run.plan["content"].get("max_iterations", 10),
        "last": turn.run.steps.filter(kind=Step.Kind.TURN).last(),
    }
    return render_form(request, "trying/turn.html", prompt_context(request, call_of(turn), whole=True) | context)

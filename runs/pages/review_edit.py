"""Approving with other arguments: edit them, see what changed and what it will do, then approve."""

from typing import Any

from django.core.exceptions import BadRequest, ValidationError
from django.http import Http404, HttpResponse

from documents.models import Document
from runs.models import Review
from runs.pages.review import address_tail, decided, review_of, show, too_late
from runs.pages.review_forms import NoteForm, approval_label, proposal_of, self_approval_of, shown_changes
from runs.reviews.deciding import effect_with, require_decider
from runs.reviews.edits import Draft, values_in
from studio.core.fields import json_with_numbers
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.form import read_state
from studio.core.pages.schema_forms.values import MISSING


class ArgumentsForm(SchemaForm):
    """An action may read more than a form does, such as “3 Mar 2026”. What it was already given needs no retyping."""

    def clean(self) -> dict[str, Any] | None:
        cleaned, accepted = super().clean(), set(values_in(self.start))
        for name, node in self.nodes.items():
            if (
                name in self.errors
                and node.value is not MISSING
                and set(values_in(node.value, node.path[-1])) <= accepted
            ):
                del self.errors[name]
        return cleaned


@requires("view")
def review_edit(request: PageRequest, review_id: str) -> HttpResponse:
    review = review_of(request, review_id)
    require_decider(request.member, review.run)
    if review.arguments is None:
        raise Http404
    if not review.is_open:
        return too_late(request, review) if request.method == "POST" else show(request, review)
    draft, action = _draft(request, review), request.POST.get("action")
    part = _part(request, draft, "part")
    if action == "approve":
        return _approve(request, review, draft)
    form = _form(review, draft, part, None if action == "edit" else posted(request))
    if form.is_valid():
        draft.keep(part, form.value)
        if action == "turn":
            part = _part(request, draft, "to_part")
            form = _form(review, draft, part, None)
        else:
            with errors_on(form):
                return _confirmation(request, review, draft, NoteForm(review))
    return render_form(request, "inbox/edit.html", _context(request, review, draft) | {"form": form, "part": part})


def _approve(request: PageRequest, review: Review, draft: Draft) -> HttpResponse:
    note = NoteForm(review, request.POST)
    if note.is_valid():
        with errors_on(note):
            return decided(request, review, "approve", note.cleaned_data["text"], draft.whole())
    try:
        return _confirmation(request, review, draft, note)
    except ValidationError:
        return render_form(request, "inbox/confirm.html", _context(request, review, draft) | {"form": note})


def _confirmation(request: PageRequest, review: Review, draft: Draft, note: NoteForm) -> HttpResponse:
    arguments = draft.whole()
    effect = effect_with(review, arguments)
    context = _context(request, review, draft) | shown_changes(review.arguments, arguments)
    context |= {
        "form": note,
        "effect": effect.summary,
        "approve": approval_label(review, effect.summary),
        "proposal": proposal_of(review, arguments, effect.preview),
    }
    return render_form(request, "inbox/confirm.html", context)


def _form(review: Review, draft: Draft, part: int, data: Any) -> SchemaForm:
    # An action reaches only the documents that its run was given.
    reachable = Document.objects.filter(org=review.org_id, pk__in=review.run.plan["documents"])
    documents = [(f"doc:{pk}", name) for pk, name in reachable.values_list("pk", "name")]

    def numbered(path: tuple[Any, ...], schema: dict[str, Any], value: Any) -> dict[str, Any]:
        schema = schema | {"x-noun": "row"} if path == ("rows",) else schema
        return schema | {"x-start": draft.spans[part][0]} if path == (draft.long_list,) else schema

    initial = draft.with_part(part)
    return ArgumentsForm(review.schema, data, initial=initial, documents=documents, hints=numbered, prefix="argument")


def _context(request: PageRequest, review: Review, draft: Draft) -> dict[str, Any]:
    return {
        "review": review,
        "tail": address_tail(request),
        "spans": draft.spans,
        "draft": json_with_numbers({"others": draft.others, "parts": draft.parts}),
        "self_approval": self_approval_of(request.member, review),
    }


def _draft(request: PageRequest, review: Review) -> Draft:
    state = read_state(request.POST.get("draft") or "{}")
    others, parts = state.get("others"), state.get("parts", {})
    lists = isinstance(parts, dict) and all(isinstance(rows, list) for rows in parts.values())
    if not (lists and isinstance(others, dict | None)):
        raise BadRequest("The form was damaged on its way. Go back and reload it.")
    return Draft(review.arguments, others, parts)


def _part(request: PageRequest, draft: Draft, name: str) -> int:
    numbers = {str(number): number for number in range(len(draft.spans))}
    return numbers.get(request.POST.get(name, ""), 0)

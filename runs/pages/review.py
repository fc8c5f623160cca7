"""The right pane of the inbox: one review, and what people do with it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.engine.endings import cancel
from runs.models import Review, Run
from runs.pages.inbox import Queue
from runs.pages.review_forms import NoteForm, fields_form, review_details
from runs.reviews.deciding import decide, require_decider, require_open
from runs.reviews.queue import add_comment, assign, claim
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on
from studio.core.text import storable


def review_of(request: PageRequest, review_id: str) -> Review:
    related = ("run__launched_by", "run__case", "step", "assignee__user", "decided_by")
    return get_object_or_404(
        request.member.org.reviews.select_related(*related).defer("run__case__draft"), pk=review_id
    )


def address_tail(request: PageRequest) -> str:
    return Queue(request).query("view", "only", "page", "back")


@requires("view")
def inbox(request: PageRequest) -> HttpResponse:
    pane = Queue(request).pane(None)
    if pane["selected"] is None:
        return render(request, "inbox/inbox.html", pane | {"listing": True})
    return show(request, review_of(request, pane["selected"]), pane=pane, listing=True)


@requires("view")
def review_page(request: PageRequest, review_id: str) -> HttpResponse:
    review = review_of(request, review_id)
    if request.method != "POST":
        return show(request, review)
    require_decider(request.member, review.run)
    if not review.is_open:
        return too_late(request, review)
    decision = request.POST.get("decision", "answer")
    form, fields = NoteForm(review, request.POST), fields_form(review, request.POST if decision != "reject" else None)
    if form.is_valid() and not (fields and fields.is_bound and not fields.is_valid()):
        text = "\n".join(filter(None, [request.POST.get("option"), form.cleaned_data["text"]]))
        with errors_on(fields if fields and fields.is_bound else form):
            return decided(request, review, decision, text, fields and fields.value)
    return show(request, review, 200 if fields and fields.reshaped else 422, form=form, fields=fields)


def decided(request: PageRequest, review: Review, decision: str, text: str, arguments: Any) -> HttpResponse:
    """Decides, and opens whatever comes next."""
    try:
        decide(request.member, review, decision, text, arguments)
    except Conflict:
        return too_late(request, review)
    review.refresh_from_db()
    said = review.outcome.replace(review.decider, "You", 1).removesuffix(".")
    messages.success(request, f"{said}: {review.question[:100]}{'…' * (len(review.question) > 100)}")
    return _onward(request, review)


def too_late(request: PageRequest, review: Review) -> HttpResponse:
    return show(request, review_of(request, review.pk), 409, late=True, typed=request.POST.get("text"))


@require_POST
@requires("cancel")
def review_cancel(request: PageRequest, review_id: str) -> HttpResponse:
    review = review_of(request, review_id)
    try:
        require_open(review)
        cancel(request.member, Run.objects.get(pk=review.run.root_id))
    except Conflict:
        return too_late(request, review)
    messages.success(request, "You cancelled the run.")
    return _onward(request, review)


@require_POST
@requires("review")
def review_assign(request: PageRequest, review_id: str) -> HttpResponse:
    def change(review: Review) -> None:
        if "claim" in request.POST:
            claim(request.member, review)
        else:
            assign(request.member, review, storable(request.POST.get("assignee")))

    return _changed(request, review_id, change, "assign_refusal")


@require_POST
@requires("cancel")
def review_comment(request: PageRequest, review_id: str) -> HttpResponse:
    text = request.POST.get("comment", "")
    return _changed(request, review_id, lambda review: add_comment(request.member, review, text), "comment_refusal")


def show(
    request: PageRequest, review: Review, status: int = 200, pane: dict[str, Any] | None = None, **extra: Any
) -> HttpResponse:
    alone = review.trial or "back" in request.GET
    context = review_details(request.member, review) | ({} if alone else pane or Queue(request).pane(review.pk))
    context |= {"alone": alone, "tail": address_tail(request)}
    if review.is_open and "form" not in extra:
        context |= {"form": NoteForm(review), "fields": fields_form(review, None)}
    return render(request, "inbox/inbox.html", context | extra, status=status)


def _changed(request: PageRequest, review_id: str, change: Callable[[Review], object], refusal: str) -> HttpResponse:
    review = review_of(request, review_id)
    try:
        change(review)
    except Conflict as error:
        return show(request, review, 409, None, **{refusal: str(error)})
    except ValidationError as error:
        return show(request, review, 422, None, **{refusal: " ".join(error.messages)})
    return redirect(reverse("review", args=[review.pk]) + address_tail(request))


def _onward(request: PageRequest, review: Review) -> HttpResponse:
    if review.trial or "back" in request.GET:
        back = request.GET.get("back")
        return redirect("run", back if back in review.run.lineage else review.run.root_id)
    return redirect(Queue(request).url_after(review))

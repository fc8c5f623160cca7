"""What a person does to documents from their pages."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from documents import changes, uploads
from documents.forms import CorrectionsForm, TagsForm
from documents.listing import get_document
from documents.pages import preview_context, shared_context
from documents.readers.options import ReadOptions
from studio.core.errors import sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, render_form


@require_POST
@requires("edit")
def document_upload(request: PageRequest, id: str = "") -> HttpResponse:
    """Takes one file from the page's script. With an id, it is that document's next version."""
    earlier = get_document(request.member.org, id) if id else None
    name, tags = (earlier.name, earlier.tags) if earlier else ("", request.POST.getlist("tags"))
    if "file" not in request.FILES:
        return JsonResponse({"error": "Choose a file."}, status=422)
    try:
        document = uploads.upload(request.member, request.FILES.getlist("file")[0], name, tags)
    except ValidationError as error:
        return JsonResponse({"error": " ".join(error.messages)}, status=422)
    answer = {"url": document.get_absolute_url(), "status": document.get_status_display(), "error": document.error}
    return JsonResponse(answer, status=201)


@require_POST
@requires("edit")
def document_answer(request: PageRequest, id: str) -> HttpResponse:
    """A button carries the options that it stands for."""
    document = get_document(request.member.org, id)
    try:
        changes.correct(request.member, document, ReadOptions.model_validate_json(request.POST.get("read", "")))
    except (ValueError, ValidationError) as error:
        messages.error(request, sentence(error))
    return redirect(document)


@requires("edit")
def document_corrections(request: PageRequest, id: str) -> HttpResponse:
    document = get_document(request.member.org, id)
    if "forget" in request.POST:
        return redirect(changes.forget_corrections(request.member, document))
    form = CorrectionsForm(request.POST if request.method == "POST" else None, document)
    if form.is_valid():
        with errors_on(form):
            return redirect(changes.correct(request.member, document, form.changes()))
    return render_form(request, "documents/corrections.html", shared_context(document) | {"form": form})


@require_POST
@requires("edit")
def document_tags(request: PageRequest, id: str) -> HttpResponse:
    document = get_document(request.member.org, id)
    form = TagsForm(request.POST)
    if form.is_valid():
        with errors_on(form):
            changes.retag(request.member, document, [form.cleaned_data["tags"]])
            messages.success(request, "Saved the tags.")
            return redirect(document)
    return render_form(request, "documents/preview.html", preview_context(document) | {"tags_form": form})


@require_POST
@requires("edit")
def document_archive(request: PageRequest, id: str) -> HttpResponse:
    document = get_document(request.member.org, id)
    changes.archive(request.member, document, "restore" not in request.POST)
    messages.success(request, f"{'Archived' if document.is_archived else 'Restored'} “{document.name}”.")
    return redirect("documents") if document.is_archived else redirect(document)

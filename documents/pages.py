"""The list of documents, and looking at one."""

from typing import Any

import polars as pl
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from documents.forms import FilterForm, SearchForm, TagsForm
from documents.listing import find_documents, get_document
from documents.models import Document, Reading
from documents.readers import limits
from documents.readers.grid import LINE
from documents.slices import DocumentQuery, read_slice
from documents.tags import tags_in_use
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.formats import number
from studio.core.pages.pagination import paginate

PREVIEW_ROWS = 8
PAGE_ROWS = 50
PAGE_PAGES = 5


@requires("view")
def document_list(request: PageRequest) -> HttpResponse:
    org = request.member.org
    form = FilterForm(request.GET, tags_in_use(org))
    search, tag, status = (request.GET.get(name, "") for name in ("search", "tag", "status"))
    archived = status == "archived"
    found = find_documents(
        org, search=search, tag=tag, status="" if archived else status, archived=archived, latest=True
    )
    page = paginate(request, found)
    is_busy = any(document.status == Document.Status.PROCESSING for document in page)
    context = {"form": form, "page": page, "is_busy": is_busy, "max_bytes": limits.MAX_BYTES}
    return render(request, "documents/list.html", context)


@requires("view")
def document_preview(request: PageRequest, id: str) -> HttpResponse:
    document = get_document(request.member.org, id)
    if request.htmx:
        is_busy = document.status == Document.Status.PROCESSING
        return HttpResponse(status=204) if is_busy else HttpResponseClientRefresh()
    return render(request, "documents/preview.html", preview_context(document))


def preview_context(document: Document) -> dict[str, Any]:
    context = shared_context(document)
    context["tags_form"] = TagsForm(initial={"tags": ", ".join(document.tags)})
    if reading := context["reading"]:
        context |= _contents(reading, DocumentQuery(limit=PREVIEW_ROWS if reading.kind == "rows" else 1))
    return context


def shared_context(document: Document) -> dict[str, Any]:
    reading = None if document.status == Document.Status.PROCESSING else document.preview
    newest = document.versions().values_list("pk", flat=True)[0]
    return {"document": document, "reading": reading, "newest": newest, "max_bytes": limits.MAX_BYTES}


@requires("view")
def document_rows(request: PageRequest, id: str) -> HttpResponse:
    context = shared_context(get_document(request.member.org, id))
    line = request.GET.get("line", "")
    if context["reading"] and context["reading"].kind == "rows" and line.isdecimal() and len(line) < 10:
        rows_before = context["reading"].frame().select((pl.col(LINE) < int(line)).sum()).collect().item()
        return redirect(f"{request.path}?page={rows_before // PAGE_ROWS + 1}#line-{int(line)}")
    context["form"] = form = SearchForm(request.GET)
    if (reading := context["reading"]) and form.is_valid():
        search, sort = form.cleaned_data["search"], form.cleaned_data["sort"]
        size = PAGE_ROWS if reading.kind == "rows" else PAGE_PAGES
        order = [sort] if sort.removeprefix("-") in reading.types else []
        offset = paginate(request, (), size).first - 1
        query = DocumentQuery(search=search, sort=order, offset=offset, limit=size)
        try:
            context |= _contents(reading, query) | {"sort": sort}
        except ValueError as error:
            form.add_error("search", str(error))
        else:
            context["page"] = paginate(request, range(context["count"]), size, total=context["count"])
    return render(request, "documents/rows.html", context)


def _contents(reading: Reading, query: DocumentQuery) -> dict[str, Any]:
    answer = read_slice(reading, query, lines=True)
    if reading.kind == "text":
        return answer
    lines = [row[LINE] for row in answer["rows"]]
    flagged = {}
    if reading.report["flagged_count"]:
        remarks = reading.remarks().filter(pl.col("line").is_in(lines)).collect()
        flagged = {(line, column): text for line, column, text, _ in remarks.rows()}
    rows = [
        (line, [_cell(row[name], type, flagged.get((line, name))) for name, type in reading.types.items()])
        for line, row in zip(lines, answer["rows"], strict=True)
    ]
    return {"count": answer["count"], "rows": rows}


def _cell(value: Any, type: str, unreadable: str | None) -> tuple[str, str]:
    """What to show, and its class."""
    if unreadable:
        return unreadable, "unreadable num" if type in ("integer", "decimal") else "unreadable"
    if value is None:
        return "", ""
    if type in ("integer", "decimal"):
        return number(value), "num"
    return {"boolean": "Yes" if value else "No", "datetime": str(value).replace("T", " ")}.get(type, value), "truncate"


@requires("view")
def document_remarks(request: PageRequest, id: str, which: str) -> HttpResponse:
    context = shared_context(get_document(request.member.org, id))
    context["which"] = which
    if reading := context["reading"]:
        remarks = reading.remarks().filter(pl.col("column").is_null() == (which == "skipped"))
        count = reading.report[f"{which}_count"]
        context["page"] = page = paginate(request, range(count), PAGE_ROWS, total=count)
        context["remarks"] = remarks.slice(page.first - 1, PAGE_ROWS).collect().to_dicts()
    return render(request, "documents/remarks.html", context)


@requires("view")
def document_versions(request: PageRequest, id: str) -> HttpResponse:
    document = get_document(request.member.org, id)
    page = paginate(request, document.versions().select_related("preview", "uploaded_by"))
    return render(request, "documents/versions.html", shared_context(document) | {"page": page})


@requires("view")
def document_download(request: PageRequest, id: str) -> FileResponse:
    return get_document(request.member.org, id).download()

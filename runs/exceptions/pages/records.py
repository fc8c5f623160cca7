"""What is settled: matched groups, excluded rows and people's decisions."""

import contextlib
from collections.abc import Iterator

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from documents.storage import scratch_folder
from runs.exceptions import deciding
from runs.exceptions.items import with_people
from runs.exceptions.pages.bench import render_bench, standing_of, url_of
from runs.exceptions.pages.layout import Layout
from runs.exceptions.standing import positions
from runs.models import Decision
from studio.core.errors import Conflict, sentence
from studio.core.jobs.pool import run_heavy
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.pagination import paginate
from tables.matching.workbook import Listed, write_rows

GROUPS_ON_A_PAGE, ROWS_OF_A_GROUP = 20, 10


@requires("view")
def groups(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing = standing_of(request, run_id, name)
    result, text, layout = standing.result, request.GET.get("q", "").strip()[:200], Layout(standing.match)
    numbers = result.groups_holding(text) if text else range(standing.match.summary["matched_groups"])
    page = paginate(request, numbers, GROUPS_ON_A_PAGE, total=len(numbers))
    if text:
        found = result.groups(0, len(page), ROWS_OF_A_GROUP, among=page.items)
    else:
        found = result.groups(page.first - 1, len(page), ROWS_OF_A_GROUP)
    items = [
        group
        | {"title": layout.title(group), "sheet": layout.sheet(group), "reopened": group["id"] in standing.reopened}
        for group in found
    ]
    return render_bench(request, standing, "groups", page=page, items=items, q=text)


@requires("view")
def excluded(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing = standing_of(request, run_id, name)
    rows = standing.result.excluded_rows()
    page = paginate(request, range(rows.height), total=rows.height)
    parts = rows.slice(page.first - 1, len(page)).group_by("source", "reason", maintain_order=True).agg("row").rows()
    shown = standing.result.show([{source: held} for source, _, held in parts])
    layout = Layout(standing.match)
    sheets = [(reason, layout.sheet(each)) for (_, reason, _), each in zip(parts, shown, strict=True)]
    return render_bench(request, standing, "excluded", page=page, sheets=sheets)


@requires("view")
def decisions(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing = standing_of(request, run_id, name)
    page = paginate(request, with_people(standing.match).order_by("-pk"))
    layout = Layout(standing.match)
    shown = standing.result.show([positions(each.rows) for each in page], 1)
    items = [(each, layout.title(held)) for each, held in zip(page, shown, strict=True)]
    return render_bench(request, standing, "decisions", page=page, items=items)


@requires("view")
def export(request: PageRequest, run_id: str, name: str, source: str, state: Listed) -> FileResponse:
    standing = standing_of(request, run_id, name)
    if source not in standing.sources:
        raise Http404
    result = standing.result
    with scratch_folder() as folder:
        run_heavy(write_rows, result.folder, result.files, source, state, list(standing.reopened), folder / "rows.csv")
        return FileResponse((folder / "rows.csv").open("rb"), as_attachment=True, filename=f"{source}-{state}.csv")


@require_POST
@requires("view")
def reopen(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing = standing_of(request, run_id, name)
    with _refusal_shown(request):
        made = deciding.reopen(request.member, standing.match, request.POST.get("group", ""))
        messages.success(request, "Unmatched. These rows are an exception now.")
        return redirect(f"{url_of(standing)}?id={made.exception_id}")
    return redirect(url_of(standing, "workbench_groups"))


@require_POST
@requires("view")
def undo(request: PageRequest, run_id: str, name: str, number: int) -> HttpResponse:
    standing = standing_of(request, run_id, name)
    decision = get_object_or_404(standing.match.decisions, pk=number)
    with _refusal_shown(request):
        deciding.undo(request.member, decision)
        messages.success(
            request, f"Undone. The rows are {'matched' if decision.kind == Decision.Kind.REOPEN else 'open'} again."
        )
    return redirect(f"{url_of(standing)}?id={decision.exception_id}")


@contextlib.contextmanager
def _refusal_shown(request: PageRequest) -> Iterator[None]:
    try:
        yield
    except (Conflict, ValidationError) as error:
        messages.error(request, sentence(error))

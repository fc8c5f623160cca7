"""The proof, and signing it."""

from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect

from runs.exceptions.carrying import superseded_by
from runs.exceptions.items import open_items
from runs.exceptions.pages.bench import render_bench, standing_of
from runs.exceptions.pages.forms import SignOffForm
from runs.exceptions.pages.layout import Layout
from runs.exceptions.proof import PARTS, Proof
from runs.exceptions.report import download_report, inputs_of
from runs.exceptions.standing import LEFT_OPEN
from runs.pages.review_forms import self_approval_of
from runs.reviews.deciding import decide
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted
from studio.core.pages.pagination import paginate


@requires("view")
def sign_off(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing, form = standing_of(request, run_id, name), SignOffForm(posted(request))
    match = standing.match
    if form.is_valid():
        with errors_on(form):
            review = standing.open_review or standing.sign_off
            if review is None:
                raise Conflict("The run is not waiting for a sign-off.")
            decide(request.member, review, "approve", form.cleaned_data["text"])
            return redirect(request.path)
    left, layout = standing.rows.filter(LEFT_OPEN).height, Layout(match)
    page = paginate(request, range(left), 25, total=left)
    items = open_items(standing, len(page), page.first - 1)
    return render_bench(
        request,
        standing,
        "sign_off",
        form=form,
        proof=Proof(standing),
        parts=PARTS.values(),
        page=page,
        items=[item | {"title": layout.title({"rows": {item["source"]: [item["row"]]}})} for item in items],
        inputs=inputs_of(match),
        self_approval=standing.open_review and self_approval_of(request.member, standing.open_review),
        superseded=not match.carried and superseded_by(match),
    )


@requires("view")
def report(request: PageRequest, run_id: str, name: str) -> FileResponse:
    return download_report(standing_of(request, run_id, name).match)

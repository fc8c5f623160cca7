"""What every page of the workbench shares."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from runs.exceptions.standing import Standing, totals_of
from runs.models import Match
from studio.core.orgs.access import PageRequest
from studio.core.pages.forms import render_form


def standing_of(request: PageRequest, run_id: str, name: str) -> Standing:
    return Standing(get_object_or_404(Match.of(request.member.org), run=run_id, name=name))


def url_of(standing: Standing, page: str = "workbench") -> str:
    return reverse(page, args=[standing.match.run_id, standing.match.name])


def render_bench(request: PageRequest, standing: Standing, template: str, **context: Any) -> HttpResponse:
    match, can, counts = standing.match, request.member.can, standing.counts()
    may_review = can["review"] or (match.run.trial and can["edit"])
    context |= {
        "standing": standing,
        "match": match,
        "run": match.run,
        "base": url_of(standing),
        "counts": counts,
        "decided": sum(counts.values()) - counts["open"],
        "undecided_totals": totals_of(standing.where(state="open")),
        "group_count": match.summary["matched_groups"] - len(standing.reopened),
        "excluded_count": sum(source["excluded"] for source in match.summary["sources"].values()),
        "may_review": may_review,
        "may_decide": may_review and not standing.is_frozen,
    }
    return render_form(request, f"workbench/{template}.html", context)

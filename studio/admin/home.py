"""The first page: what a newcomer does next, and what needs attention."""

from datetime import timedelta
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from runs.models import Run
from runs.models.runs import LIVE, Status
from runs.reviews.queue import ReviewFilter, find_reviews
from runs.spend.months import month_totals, near_their_caps
from studio.core.orgs.access import PageRequest, requires
from studio.core.orgs.models import Member
from studio.core.pages.tags import gauge

SHOWN = 6
WAITING = ["org", "kind", "question", "created", "run__title", "run__case__name"]
LISTED = ["title", "given", "status", "stop_reason", "created", "charged_nano", "trial"]
# Counting stops here, so that the page costs the same in a large organization.
COUNTED = 500
STOPPED_SHORT = [status for status in Status if status not in (*LIVE, Status.COMPLETED, Status.CANCELLED)]


class FirstStep(NamedTuple):
    title: str
    about: str
    url_name: str
    done: bool
    allowed: bool


@requires("view")
def home(request: PageRequest) -> HttpResponse:
    org = request.member.org
    runs = Run.objects.filter(org=org, parent=None).order_by("-created")
    recent = list(runs.only(*LISTED)[:SHOWN])
    last_runs = runs.filter(created__gte=timezone.now() - timedelta(days=7)).values("pk")[:COUNTED]
    # Not from `runs`: SQLite would then walk every run of the organization rather than look these up.
    stopped = Run.objects.filter(pk__in=last_runs, status__in=STOPPED_SHORT, trial=False)
    reviews = find_reviews(request.member, ReviewFilter())
    spent, _ = month_totals(org)
    context = {
        "steps": _first_steps(request.member, launched=bool(recent)),
        "recent": recent,
        "stopped": stopped.only(*LISTED).order_by("-created")[:SHOWN],
        "stopped_count": stopped.count(),
        "reviews": reviews.select_related("run__case").only(*WAITING)[:SHOWN],
        "review_count": reviews[:COUNTED].count(),
        "counted": COUNTED,
        "near_caps": near_their_caps(org.pk).exclude(case=None).values("case__name", "spent_nano", "cap")[:SHOWN],
        "failing": org.triggers.filter(enabled=True).exclude(problem="")[:SHOWN] if request.member.can["edit"] else [],
        "month": gauge(spent, org.monthly_cap_nano, "nano"),
    }
    return render(request, "admin/home.html", context)


def _first_steps(member: Member, launched: bool) -> list[FirstStep]:
    """Empty once the organization has launched a run."""
    if launched:
        return []
    org, can = member.org, member.can
    return [
        FirstStep(
            "Connect a model",
            "A hosted provider, or a model on your own machines. Matching by rules works without one.",
            "connection_new",
            org.connections.exists(),
            can["administer"],
        ),
        FirstStep(
            "Upload a document",
            "A CSV file, workbook or PDF, just as your systems export it.",
            "documents",
            org.documents.exists(),
            can["edit"],
        ),
        FirstStep(
            "Set up a case",
            "Describe the work in a form, or start from a ready-made case in the catalog.",
            "cases",
            org.cases.exists(),
            can["edit"],
        ),
        FirstStep(
            "Invite a reviewer",
            "Runs pause for a person when they are unsure, and before an action that needs approval.",
            "invite_member",
            org.members.count() > 1 or org.invitations.exists(),
            can["administer"],
        ),
        FirstStep("Launch a run", "Watch each step and what it costs as it happens.", "cases", False, can["edit"]),
    ]

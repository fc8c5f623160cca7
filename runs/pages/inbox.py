"""The left pane of the inbox. Its view, filter and page live in the address, and follow every link."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from runs.models import Review
from runs.reviews.queue import MOST_COUNTED, ReviewFilter, count_of, find_reviews, waiting_for
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.pagination import paginate

VIEWS: dict[str, dict[str, Any]] = {
    "open": {},
    "mine": {"assignee": "me"},
    "unassigned": {"assignee": "nobody"},
    "decided": {"status": Review.Status.DECIDED},
}
NARROWINGS = {"": "Everything", "overdue": "Overdue", **dict(Review.Kind.choices)}
LISTED = ("org", "kind", "status", "decision", "created", "decided", "deadline", "overdue")
RUN = ("run__title", "run__parent", "run__case__name")
PEOPLE = ("assignee__user__name", "assignee__user__email", "decided_by__name", "decided_by__email")


@dataclass
class Queue:
    request: PageRequest

    @property
    def view(self) -> str:
        return self._chosen("view", VIEWS, "open")

    @property
    def only(self) -> str:
        return self._chosen("only", NARROWINGS, "")

    def query(self, *names: str) -> str:
        kept = {
            name: self.request.GET[name] for name in names or ("view", "only", "page") if self.request.GET.get(name)
        }
        return f"?{urlencode(kept)}" if kept else ""

    def reviews(self) -> QuerySet[Review]:
        return find_reviews(self.request.member, self._filter(self.view))

    def url_after(self, review: Review) -> str:
        """The next item, or at the end the first."""
        ids = self.reviews().filter(status=Review.Status.OPEN).values_list("pk", flat=True)
        later = ids.filter(Q(created__gt=review.created) | Q(pk__gt=review.pk), created__gte=review.created)
        if found := later.first():
            return reverse("review", args=[found]) + self.query()
        return reverse("inbox") + self.query("view", "only")

    def pane(self, selected: str | None) -> dict[str, Any]:
        """With nothing selected, the first item is."""
        rows = self.reviews().select_related("run__case", "assignee__user", "decided_by").only(*LISTED, *RUN, *PEOPLE)
        page = paginate(self.request, rows.annotate(opening=Left("question", 140)), 30)
        ids = [review.pk for review in page]
        selected = selected or next(iter(ids), None)
        place = ids.index(selected) if selected in ids else -1
        member, first_page = self.request.member, self.query("view", "only") or "?"
        number = (page.first - 1) // 30 + 1
        return {
            "queue": self,
            "page": page,
            "selected": selected,
            "before": ids[place - 1] if place > 0 else None,
            "after": ids[place + 1] if place + 1 < len(ids) else None,
            "previous_page": page.previous_url and f"{reverse('inbox')}{first_page}&page={number - 1}",
            "next_page": page.next_url and f"{reverse('inbox')}{first_page}&page={number + 1}",
            "tabs": {name: "" if name == "decided" else _shown(count_of(member, self._filter(name))) for name in VIEWS},
            "narrowings": NARROWINGS,
        }

    def _filter(self, view: str) -> ReviewFilter:
        narrowed: dict[str, Any] = {"overdue": True} if self.only == "overdue" else {"kind": self.only or None}
        return ReviewFilter(**VIEWS[view], **narrowed)

    def _chosen(self, name: str, choices: dict[str, Any], default: str) -> str:
        asked = self.request.GET.get(name, "")
        return asked if asked in choices else default


@requires("view")
def inbox_updates(request: PageRequest) -> HttpResponse:
    selected = request.GET.get("selected")
    pane = Queue(request).pane(selected)
    if pane["selected"] and not selected:
        # The first item has reached an empty inbox, and there is no form to disturb.
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "inbox/updates.html", pane)


@requires("view")
def inbox_count(request: PageRequest) -> HttpResponse:
    return HttpResponse(_shown(waiting_for(request.member)))


def _shown(count: int) -> str:
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")

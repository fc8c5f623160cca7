"""An entry as its page shows it: a sentence, a link to its subject, and details without JSON."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.urls import NoReverseMatch, reverse

from runs.models import Run
from runs.pages.values import Layout, lay_out
from studio.core.orgs.models import AuditEntry, Org
from studio.core.pages.formats import words

# The page of a subject, by the action's noun or else by the beginning of the subject's id.
PAGES = {"case": "case", "table": "table", "tool": "tool", "document": "document", "trigger": "trigger"}
PAGES |= {"example": "case_examples", "rehearsal": "case_examples"}
PAGES_BY_ID = {"run": "run", "rev": "review"}


@dataclass
class Line:
    entry: AuditEntry
    run_title: str

    @property
    def what(self) -> str:
        decision = self.entry.detail.get("decision")
        return self.entry.in_words + (f": {words(decision).lower()}" if decision else "")

    @property
    def subject(self) -> str:
        return str(self.entry.detail.get("name") or self.run_title or self.entry.subject)

    @property
    def url(self) -> str:
        noun, _, verb = self.entry.action.partition(".")
        page = PAGES.get(noun) or PAGES_BY_ID.get(self.entry.subject.partition("_")[0])
        with suppress(NoReverseMatch):
            return reverse(page, args=[self.entry.subject]) if page and verb != "deleted" else ""
        return ""

    @property
    def details(self) -> Layout:
        return lay_out(self.entry.detail, None)


def lines_of(org: Org, entries: Iterable[AuditEntry]) -> list[Line]:
    about = [(each, each.detail.get("run", "") if each.subject[:4] == "rev_" else each.subject) for each in entries]
    # By id alone: an organization's runs are too many to walk.
    runs = Run.objects.filter(pk__in=[run_id for _, run_id in about]).order_by()
    titles = {pk: title for pk, title, org_id in runs.values_list("pk", "title", "org") if org_id == org.pk}
    return [Line(entry, titles.get(run_id, "")) for entry, run_id in about]

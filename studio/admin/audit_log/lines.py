"""An entry as its page shows it: a sentence, a link to its subject, and details without JSON."""

from contextlib import suppress
from dataclasses import dataclass

from django.urls import NoReverseMatch, reverse

from runs.pages.values import Layout, lay_out
from studio.core.orgs.models import AuditEntry
from studio.core.pages.formats import words

# The page of a subject, by the action's noun or else by the beginning of the subject's id.
PAGES = {"case": "case", "table": "table", "tool": "tool", "document": "document", "trigger": "trigger"}
PAGES_BY_ID = {"run": "run", "rev": "review"}


@dataclass
class Line:
    entry: AuditEntry

    @property
    def what(self) -> str:
        decision = self.entry.detail.get("decision")
        return self.entry.in_words + (f": {words(decision).lower()}" if decision else "")

    @property
    def subject(self) -> str:
        return str(self.entry.detail.get("name") or self.entry.subject)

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

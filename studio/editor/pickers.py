"""What an organization has for a case to name. Each list is fetched once, and only if it is needed."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from documents.listing import find_documents
from documents.models import Document
from documents.references import find_ids
from runs.actions.kinds import STANDARD, action_spec
from runs.engine.plan import ActionSpec
from runs.engine.values import as_list
from studio.core.content.references import texts_in
from studio.core.orgs.models import Connection, Org

NEWEST_DOCUMENTS = 300
STANDARD_TOOLS = {
    "read_document": "Read rows, totals or pages of a document",
    "matcher": "Reconcile documents by rules",
}
Options = list[tuple[str, str]]


class Pickers:
    def __init__(self, org: Org, named_in: Any = None) -> None:
        """Documents that `named_in` mentions are offered too, however old."""
        self.org, self.named_in = org, named_in
        self._specs: dict[str, ActionSpec | None] = {}

    @cached_property
    def documents(self) -> dict[str, Document]:
        newest = find_documents(self.org, status="ready", latest=True).prefetch_related(None)[:NEWEST_DOCUMENTS]
        found = {document.pk: document for document in newest}
        named = {each for text in texts_in(self.named_in) for each in find_ids(text)} - found.keys()
        older = self.org.documents.filter(pk__in=sorted(named)[:2000]).select_related("preview")
        return {f"doc:{document.pk}": document for document in [*found.values(), *older]}

    def document_options(self, kinds: Iterable[str] = ("rows", "text")) -> Options:
        return [
            (reference, _described(document))
            for reference, document in self.documents.items()
            if document.preview is None or document.preview.kind in kinds
        ]

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        found = self.org.tables.values_list("name", "columns")
        return {f"table:{name}": [column["name"] for column in columns] for name, columns in found}

    def columns(self, held: Any, samples: dict[str, str]) -> list[str]:
        """Of a source: one reference, or a list of them."""
        names: list[str] = []
        for reference in map(str, as_list(held)):
            document = self.documents.get(samples.get(reference.removeprefix("@input."), reference))
            names += document.preview.types if document and document.preview else self.tables.get(reference, [])
        return list(dict.fromkeys(names))

    @cached_property
    def tools(self) -> dict[str, str]:
        """Each tool's name, with a few words on what it does."""
        defined = {
            action.name: (action.description.partition("\n")[0][:100] or action.get_kind_display())
            + (" (needs approval)" if action.requires_approval else "")
            for action in self.org.actions.all()
        }
        return {name: STANDARD_TOOLS.get(name, "Built in") for name in STANDARD} | defined

    def spec(self, name: str) -> ActionSpec | None:
        if name not in self._specs:
            try:
                self._specs[name] = action_spec(self.org, name) if name in self.tools else None
            except ValueError:
                self._specs[name] = None
        return self._specs[name]

    @cached_property
    def skills(self) -> list[str]:
        return list(self.org.skills.values_list("name", flat=True))

    @cached_property
    def connections(self) -> list[Connection]:
        """The default comes first."""
        return list(self.org.connections.all())


def _described(document: Document) -> str:
    version = f", version {document.version}" if document.version > 1 else ""
    ready = document.reading_id and document.preview
    return f"{document.name}{version} ({ready.extent if ready else document.get_status_display().lower()})"

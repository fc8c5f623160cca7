"""`doc:ID` stands for a document, so that its rows never pass through a model."""

import re

from documents.models import Document, Reading
from studio.core.orgs.models import Org

ID = r"doc_[0-9a-f]{12}"
# Any word may follow `doc:`, so that a mistyped id is reported instead of being taken for text.
REFERENCE = r"doc:(doc_\w{1,40})"


def parse_reference(value: object) -> str | None:
    """The id, if the whole value is `doc:ID`."""
    found = re.fullmatch(REFERENCE, value.strip(), re.ASCII) if isinstance(value, str) else None
    return found[1] if found else None


def find_references(text: str) -> list[str]:
    """The ids written as `doc:ID`, each once, in order."""
    return list(dict.fromkeys(re.findall(rf"\b{REFERENCE}", text, re.ASCII)))


def find_ids(text: str) -> list[str]:
    """The ids written bare or as `doc:ID`, each once, in order."""
    found = re.findall(rf"\b{REFERENCE}|\b({ID})\b", text, re.ASCII)
    return list(dict.fromkeys(referenced or bare for referenced, bare in found))


def ready_reading(org: Org, document_id: str) -> Reading:
    documents = Document.objects.filter(org=org).select_related("reading")
    document: Document | None = documents.filter(pk=document_id).first() if re.fullmatch(ID, document_id) else None
    if document is None:
        raise ValueError(f"There is no document {document_id[:60]}.")
    if document.reading:
        document.reading.document = document
        return document.reading
    subject = f"“{document.name}” ({document.pk})"
    if document.status == Document.Status.FAILED:
        raise ValueError(f"{subject} could not be read. {document.error}")
    if document.status == Document.Status.NEEDS_INPUT and document.preview:
        question = document.preview.report["questions"][0]["question"]
        raise ValueError(f"{subject} needs input: answer the question on its page first. {question}")
    raise ValueError(f"{subject} is still being read. Try again in a moment.")

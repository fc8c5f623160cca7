from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from documents.models import Document, Tag
from studio.core.orgs.models import Org


def find_documents(
    org: Org, *, search: str = "", tag: str = "", status: str = "", archived: bool = False, latest: bool = False
) -> QuerySet[Document]:
    """Newest first. A search looks at names, tags, ids and SHA-256 sums."""
    # With `in`, as SQLite cannot look up a bare column in an index.
    documents: QuerySet[Document] = Document.objects.filter(org=org, is_archived__in=[archived])
    tags = Tag.objects.filter(document=OuterRef("pk"))
    for word in search.replace("\0", "").split()[:10]:
        tagged = Exists(tags.filter(name__icontains=word))
        documents = documents.filter(
            Q(name__icontains=word) | Q(pk=word.removeprefix("doc:")) | Q(sha256=word) | tagged
        )
    if tag:
        documents = documents.filter(Exists(tags.filter(name=tag.replace("\0", "").lower())))
    if status:
        documents = documents.filter(status=status) if status in Document.Status.values else documents.none()
    if latest:
        later = Document.objects.filter(org=org, name=OuterRef("name"), version__gt=OuterRef("version"))
        documents = documents.exclude(Exists(later))
    return documents.select_related("preview", "uploaded_by").prefetch_related("tag_set").order_by("-created_at", "pk")


def get_document(org: Org, document_id: str) -> Document:
    if not document_id.isprintable():
        raise Http404
    document: Document = get_object_or_404(Document.objects.select_related("preview"), org=org, pk=document_id)
    return document

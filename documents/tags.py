from collections.abc import Iterable

from django.core.exceptions import ValidationError

from documents.events import announce_read
from documents.models import Document, Tag
from studio.core.orgs.models import Org

TAG_LENGTH = 50
MOST_TAGS = 20


def clean_tags(tags: Iterable[str]) -> list[str]:
    """Lower case, each once. A comma separates tags."""
    names = sorted({" ".join(part.lower().split()) for tag in tags for part in tag.split(",")} - {""})
    if len(names) > MOST_TAGS or any(len(name) > TAG_LENGTH or not name.isprintable() for name in names):
        raise ValidationError({"tags": f"Use at most {MOST_TAGS} tags, of at most {TAG_LENGTH} letters each."})
    return names


def set_tags(document: Document, names: list[str]) -> None:
    """Call it in a transaction, with clean names."""
    added = set(names) - set(document.tags)
    document.tag_set.exclude(name__in=names).delete()
    Tag.objects.bulk_create([Tag(document=document, name=name) for name in added], ignore_conflicts=True)
    document.refresh_from_db()
    if added and document.status != Document.Status.PROCESSING:
        announce_read(document)


def tags_in_use(org: Org) -> list[str]:
    tags = Tag.objects.filter(document__org=org, document__is_archived__in=[False])
    return list(tags.order_by("name").values_list("name", flat=True).distinct())

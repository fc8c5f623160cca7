"""Taking a file in."""

import hashlib
import io
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import IntegrityError, transaction
from django.db.models import Max

from documents.models import Document
from documents.processing import queue, read_if_quick
from documents.readers import limits
from documents.tags import clean_tags, set_tags
from studio.core.orgs.models import Member, Org, User, audit

NAME_LENGTH = 200


def store(
    org: Org,
    name: str,
    file: File[Any] | IO[bytes] | bytes,
    *,
    user: User | None = None,
    tags: Iterable[str] = (),
    run_id: str = "",
) -> Document:
    """Keeps the original and has it read: a small file at once, a large one by the worker."""
    content = ContentFile(file) if isinstance(file, bytes) else file if isinstance(file, File) else File(file)
    tags = clean_tags(tags)
    try:
        limits.check_size(content.size)
    except ValueError as error:
        raise ValidationError({"file": str(error)}) from None
    document = Document(org=org, name=_clean_name(name), size=content.size, uploaded_by=user, run_id=run_id)
    ending = _ending(file.name if isinstance(file, UploadedFile) else None) or _ending(name)
    # Hashing fills the wait for the disk.
    with _second_reader(content) as reader, ThreadPoolExecutor(1) as aside:
        digest = aside.submit(hashlib.file_digest, reader, "sha256")
        document.file = default_storage.save(f"documents/{document.pk}/original{ending}", content)
    document.sha256 = digest.result().hexdigest()
    with transaction.atomic():
        _insert_as_next_version(document)
        set_tags(document, tags)
        queue(document)
    return read_if_quick(document)


def upload(member: Member, file: File[Any], name: str = "", tags: Iterable[str] = ()) -> Document:
    document = store(member.org, name or file.name or "", file, user=member.user, tags=tags)
    audit(member, "document.uploaded", document.pk, name=document.name, sha256=document.sha256)
    return document


def _second_reader(content: File[Any]) -> io.BufferedReader | io.BytesIO:
    if isinstance(content, TemporaryUploadedFile) or isinstance(content.file, io.BufferedReader):
        return open(content.file.name, "rb")  # type: ignore[union-attr]
    return io.BytesIO(b"".join(content.chunks()))


def _insert_as_next_version(document: Document) -> None:
    while True:
        document.version = (document.versions().aggregate(last=Max("version"))["last"] or 0) + 1
        try:
            with transaction.atomic():
                return document.save(force_insert=True)
        except IntegrityError:
            if not document.versions().filter(version=document.version).exists():
                raise


def _clean_name(name: str) -> str:
    name = "".join(character for character in name if character.isprintable()).strip() or "Untitled"
    return name if len(name) <= NAME_LENGTH else name[: NAME_LENGTH - 12] + _ending(name)


def _ending(name: str | None) -> str:
    ending = PurePath(name or "").suffix.lower()
    return ending if re.fullmatch(r"\.[a-z0-9]{1,10}", ending) else ""

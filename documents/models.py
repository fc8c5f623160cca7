from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import polars as pl
from django.conf import settings
from django.db import models
from django.http import FileResponse
from django.urls import reverse

from documents.readers.outcome import REMARKS_FILE, ROWS_FILE
from documents.storage import local_copy
from studio.core.ids import new_id
from studio.core.jobs.models import Job
from studio.core.orgs.models import Org

if TYPE_CHECKING:
    from studio.core.jobs.lease import Lease


def new_document_id() -> str:
    return new_id("doc")


def new_reading_id() -> str:
    return new_id("read")


class DocumentStatus(models.TextChoices):
    PROCESSING = "processing"
    READY = "ready"
    NEEDS_INPUT = "needs_input", "Needs input"
    FAILED = "failed"


class Document(Job):
    """One uploaded file. Files of the same name are versions of each other, and each keeps an id of its own."""

    Status = DocumentStatus

    id = models.CharField(primary_key=True, max_length=20, default=new_document_id, editable=False)
    org = models.ForeignKey(Org, models.CASCADE, related_name="documents")
    name = models.CharField(max_length=200)
    version = models.PositiveIntegerField(default=1)
    file = models.FileField(max_length=200)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    status = models.CharField(max_length=12, choices=Status, default=Status.PROCESSING)
    error = models.TextField(blank=True)
    # A person's answers and corrections, as ReadOptions.
    options = models.JSONField(default=dict)
    # Set only while the document is ready.
    reading = models.ForeignKey("Reading", models.SET_NULL, null=True, related_name="+")
    # The latest reading, which may still have questions.
    preview = models.ForeignKey("Reading", models.SET_NULL, null=True, related_name="+")
    # The key of the layout as first found, under which corrections are remembered.
    layout = models.CharField(max_length=64, blank=True)
    is_archived = models.BooleanField(default=False)
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    run_id = models.CharField(max_length=40, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta(Job.Meta):
        indexes = [
            *Job.Meta.indexes,
            models.Index(fields=["org", "is_archived", "-created_at", "id"], name="document_newest"),
            models.Index(fields=["org", "is_archived", "status", "-created_at", "id"], name="documents_of_a_status"),
        ]
        constraints = [models.UniqueConstraint(fields=["org", "name", "version"], name="one_of_each_version")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("document", args=[self.pk])

    @property
    def tags(self) -> list[str]:
        return sorted(tag.name for tag in self.tag_set.all())

    def download(self) -> FileResponse:
        # A later version may be in another format than the name says.
        name, ending = PurePath(self.name), PurePath(str(self.file)).suffix
        filename = self.name if ending in ("", name.suffix.lower()) else name.stem + ending
        # Never a type that a browser would show, since the file may be a web page.
        return FileResponse(
            self.file.open(), as_attachment=True, filename=filename, content_type="application/octet-stream"
        )

    def versions(self) -> "models.QuerySet[Document]":
        versions: models.QuerySet[Document] = Document.objects.filter(org=self.org_id, name=self.name)
        return versions.order_by("-version")

    def layouts(self) -> "models.QuerySet[Layout]":
        layouts = Layout.objects.filter(org=self.org_id, key__startswith=self.layout.partition(":")[0])
        return layouts if self.layout else layouts.none()

    def advance(self, lease: "Lease") -> None:
        from documents.processing import process

        process(self, lease)

    def give_up(self, reason: str) -> None:
        from documents.events import announce_read

        Document.objects.filter(pk=self.pk).update(status=self.Status.FAILED, error=reason, reading=None, preview=None)
        announce_read(Document.objects.get(pk=self.pk))


class Tag(models.Model):
    document = models.ForeignKey(Document, models.CASCADE)
    name = models.CharField(max_length=50, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "name"], name="each_tag_once")]


class Reading(models.Model):
    """The result of reading a document once. It never changes, so a run that holds its id always sees the same rows."""

    id = models.CharField(primary_key=True, max_length=20, default=new_reading_id, editable=False)
    document = models.ForeignKey(Document, models.CASCADE, related_name="readings")
    kind = models.CharField(max_length=4, choices=[("rows", "Rows"), ("text", "Text")])
    # For text, the number of pages.
    row_count = models.PositiveIntegerField()
    columns = models.JSONField()
    # The rest of the reader's Outcome.
    report = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def folder(self) -> str:
        return f"documents/{self.document_id}/{self.pk}"

    @property
    def types(self) -> dict[str, Any]:
        return {column["name"]: column["type"] for column in self.columns}

    @property
    def extent(self) -> str:
        return f"{self.row_count:,} {'page' if self.kind == 'text' else 'row'}{'' if self.row_count == 1 else 's'}"

    def local_path(self) -> Path:
        return local_copy(f"{self.folder}/{ROWS_FILE}")

    def frame(self) -> pl.LazyFrame:
        """The typed columns, and each row's source line as `__line__`."""
        return pl.scan_parquet(self.local_path(), glob=False)

    def remarks(self) -> pl.LazyFrame:
        """Every flagged cell, and with no `column` every skipped line."""
        return pl.scan_parquet(local_copy(f"{self.folder}/{REMARKS_FILE}"), glob=False)


class Layout(models.Model):
    """Corrections that a person made, kept for the next file with the same headings."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    options = models.JSONField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "key"], name="each_layout_once")]

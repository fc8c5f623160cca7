"""Importing a document into a table, as a job, with a report of the rows that were rejected."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, cast

import polars as pl
from django.core.files.storage import default_storage
from django.db import transaction
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404

from documents.listing import get_document
from documents.models import Reading
from documents.readers.header import column_names
from documents.references import ready_reading
from documents.storage import move_to_storage, scratch_folder
from studio.core.errors import blamed_on
from studio.core.jobs.dispatch import wake
from studio.core.jobs.lease import Lease, release_connection
from studio.core.orgs.models import Member, audit
from studio.core.text import storable
from tables.columns import LINE
from tables.intake import Rejected, plain_series
from tables.models import Import, Table
from tables.sources import from_reading, refuse_text, sources_of
from tables.spreadsheets import write_csv
from tables.writes import Operation, Write, check_operation, find_faults

FAULTS_SHOWN = 100


def reading_of(member: Member, document: str) -> Reading:
    found = get_document(member.org, document.removeprefix("doc:"))
    with blamed_on("document"):
        reading = ready_reading(member.org, found.pk)
        refuse_text(reading)
    return reading


def columns_of(reading: Reading) -> list[dict[str, Any]]:
    return [{"name": name, "type": kind} for name, kind in reading.types.items()]


def name_for(reading: Reading) -> str:
    return PurePath(reading.document.name).stem[:100]


def import_of(table: Table, pk: str) -> Import:
    return get_object_or_404(table.imports.select_related("user"), pk=storable(pk))


def start(
    member: Member,
    table: Table,
    reading: Reading,
    *,
    operation: Operation | None = None,
    mapping: Mapping[str, str] | None = None,
    skip_rejected: bool = False,
) -> Import:
    """`mapping` is {the table's column: the document's}; without it, columns pair by name."""
    operation = operation or ("upsert" if table.key else "insert")
    with blamed_on("operation"):
        check_operation(table, operation)
    with blamed_on("mapping"):
        sources = sources_of(table, reading, mapping)
    with transaction.atomic():
        started: Import = table.imports.create(
            reading=reading,
            document_name=reading.document.name,
            user=member.user,
            operation=operation,
            mapping={column.name: source for source, column in sources},
            skip_rejected=skip_rejected,
        )
        audit(member, "table.import_started", table, document=reading.document_id, operation=operation)
        wake(Import, started.pk)
    return started


def carry_out(job: Import, lease: Lease) -> None:
    this, write = Import.objects.filter(pk=job.pk), None
    outcome: dict[str, Any] = {}
    try:
        write = _prepare(job, outcome)
        write.stage(job.pk)
        commit = write.commit
        lease.commit(lambda: this.update(status=Import.Status.COMPLETED, **outcome, **commit(user=job.user)))
    except ValueError as error:
        if write:
            write.discard()
        if isinstance(error, Rejected) and job.reading:
            outcome |= _report(job, job.reading, error.faults)
        told = storable(str(error))
        lease.commit(lambda: this.update(status=Import.Status.FAILED, error=told, **outcome))


def _prepare(job: Import, outcome: dict[str, Any]) -> Write:
    table, reading, operation = job.table, job.reading, cast(Operation, job.operation)
    if reading is None:
        raise ValueError("The document has been deleted.")
    release_connection()
    intake = from_reading(table, reading, job.mapping)
    find_faults(table, intake, operation)
    if intake.faults and job.skip_rejected:
        outcome |= _report(job, reading, intake.all_faults().sort(LINE, maintain_order=True))
        intake = intake.without_faults()
    intake.raise_faults()
    return Write(table, intake, operation, note=f"Import of {job.document_name}")


def _report(job: Import, reading: Reading, faults: pl.DataFrame) -> dict[str, Any]:
    """Each rejected row in the document's own columns, so that the report can be mended and imported in its turn."""
    reasons = faults.group_by(LINE).agg(__why__=pl.format("{}: {}", "column", "problem").str.join(" "))
    rows = reading.frame().with_columns(pl.col(LINE).cast(pl.Int64)).join(reasons.lazy(), on=LINE).sort(LINE).collect()
    flagged = reading.remarks().drop_nulls("column").collect()
    for (name,), cells in flagged.group_by("column"):
        raw = rows[LINE].replace_strict(cells["line"].cast(pl.Int64), cells["text"], default=None)
        rows = rows.with_columns(raw.fill_null(plain_series(rows[name])).alias(name))
    names = column_names([*reading.types, "Source line", "Why it was rejected"])
    with scratch_folder() as folder:
        write_csv(rows.rename({LINE: names[-2], "__why__": names[-1]}), folder / "rejected.csv")
        report = move_to_storage(folder / "rejected.csv", f"tables/{job.table_id}/{job.pk}.csv")
    first = faults.head(FAULTS_SHOWN).rename({LINE: "line"}).to_dicts()
    return {"rejected": reasons.height, "faults": storable(first), "report": report}


def download_report(job: Import) -> FileResponse:
    if not job.report:
        raise Http404
    filename = f"{PurePath(job.document_name).stem} rejected rows.csv"
    return FileResponse(default_storage.open(job.report), as_attachment=True, filename=filename)

"""Searching and exporting the audit log."""

import io
import json
from datetime import date, datetime, time
from itertools import islice

import polars as pl
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils import timezone

from studio.core.orgs.models import AuditEntry, AuditWord, Org
from studio.core.word_search import words_in
from tables.spreadsheets import write_csv

COLUMNS = pl.Schema({"id": pl.Int64} | dict.fromkeys(["at", "actor", "action", "subject", "detail"], pl.String))
EXPORT_BATCH = 5000
MOST_WORDS_ASKED = 20
# A day outside these has no time in every zone.
EARLIEST, LATEST = date(1970, 1, 1), date(9000, 1, 1)


def search(org: Org, q: str = "", since: date | None = None, until: date | None = None) -> QuerySet[AuditEntry]:
    """Every word must begin a word somewhere in the entry. Both dates are included."""
    words = _asked(q)
    if q.strip() and not words:
        return AuditEntry.objects.none()
    entries = AuditWord.search(AuditEntry.objects.all(), words, org)
    if since:
        entries = entries.filter(at__gte=_moment(since, time.min))
    if until:
        entries = entries.filter(at__lte=_moment(until, time.max))
    return entries


def count_found(org: Org, q: str = "", since: date | None = None, until: date | None = None) -> int:
    if (words := _asked(q)) and not (since or until):
        return AuditWord.count_things(words, org)
    return search(org, q, since, until).count()


def _asked(q: str) -> list[bytes]:
    return words_in(q)[:MOST_WORDS_ASKED]


def _moment(day: date, clock: time) -> datetime:
    return datetime.combine(min(max(day, EARLIEST), LATEST), clock, timezone.get_current_timezone())


def csv_download(entries: QuerySet[AuditEntry]) -> FileResponse:
    rows = entries.values_list(*COLUMNS).iterator(EXPORT_BATCH)
    frames = [pl.DataFrame(schema=COLUMNS)]
    while batch := list(islice(rows, EXPORT_BATCH)):
        cells = [(pk, at.isoformat(), *texts, json.dumps(more, ensure_ascii=False)) for pk, at, *texts, more in batch]
        frames.append(pl.DataFrame(cells, schema=COLUMNS, orient="row"))
    file = io.BytesIO()
    write_csv(pl.concat(frames), file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="audit-log.csv", content_type="text/csv; charset=utf-8")

from datetime import date, datetime
from typing import Any

from django.http import FileResponse
from ninja import Field, Query, Router, Schema

from studio.admin.audit_log.entries import count_found, csv_download, search
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing

router = Router(tags=["Audit log"], auth=needs("audit"))
CSV_ANSWER = {"responses": {200: {"description": "OK", "content": {"text/csv": {"schema": {"type": "string"}}}}}}


class AuditSearch(Schema):
    q: str = Field("", max_length=200, pattern=r"^[^\x00]*$", description="Words that must all be found.")
    since: date | None = None
    until: date | None = None


class AuditEntryOut(Schema):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    detail: dict[str, Any]


@router.get("/audit", response=Listing[AuditEntryOut])
def list_audit_entries(request: ApiRequest, wanted: Query[AuditSearch], window: Query[Window]) -> dict[str, Any]:
    """Newest first."""
    org, asked = request.auth.org, dict(wanted)
    return listing(search(org, **asked), window, count=lambda: count_found(org, **asked))


@router.get("/audit/export", openapi_extra=CSV_ANSWER)
def export_audit_entries(request: ApiRequest, wanted: Query[AuditSearch]) -> FileResponse:
    return csv_download(search(request.auth.org, **dict(wanted)))

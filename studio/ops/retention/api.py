from datetime import datetime

from ninja import Router
from pydantic import Field

from studio.core.api.auth import ApiRequest, needs
from studio.ops.models import Retention
from studio.ops.retention.choosing import expired_runs
from studio.ops.retention.policy import RetentionPolicy, change_retention, retention_of

router = Router(tags=["Organization"])


class RetentionOut(RetentionPolicy):
    expired_runs: int = Field(description="How many runs are old enough to go.")
    next_removal: datetime | None


def shown(retention: Retention) -> RetentionOut:
    return RetentionOut(
        run_days=retention.run_days,
        document_days=retention.document_days,
        expired_runs=expired_runs(retention).count(),
        next_removal=retention.due_at if retention.run_days or retention.document_days else None,
    )


@router.get("/retention", response=RetentionOut, auth=needs("audit"))
def get_retention(request: ApiRequest) -> RetentionOut:
    return shown(retention_of(request.auth.org))


@router.patch("/retention", response=RetentionOut, auth=needs("administer"))
def set_retention(request: ApiRequest, body: RetentionPolicy) -> RetentionOut:
    """What is left out stays as it is, and `null` keeps things for good. Removal starts an hour after a change."""
    return shown(change_retention(request.auth, body))

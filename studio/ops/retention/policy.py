"""What an admin sets."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from studio.core.orgs.models import Member, Org, audit
from studio.ops.models import Retention

MOST_DAYS = 36_500
# Time to notice a slip of the finger, since removal cannot be undone.
GRACE = timedelta(hours=1)


class RetentionPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True, strict=True)

    run_days: int | None = Field(None, ge=1, le=MOST_DAYS, description="Days to keep a run after it ends.")
    document_days: int | None = Field(None, ge=1, le=MOST_DAYS, description="Days to keep an unused document.")


def retention_of(org: Org) -> Retention:
    return Retention.objects.filter(org=org).first() or Retention(org=org)


@transaction.atomic
def change_retention(member: Member, changes: RetentionPolicy) -> Retention:
    retention, _ = Retention.objects.select_for_update().get_or_create(org=member.org)
    before = RetentionPolicy.model_validate(retention).model_dump()
    after = before | changes.model_dump(exclude_unset=True)
    if after != before:
        # The new epoch stops a removal that is under way with the old numbers.
        restart = {"epoch": retention.epoch + 1, "lease_until": None, "due_at": timezone.now() + GRACE}
        Retention.objects.filter(pk=retention.pk).update(**after, **restart)
        audit(member, "retention.changed", member.org, before=before, after=after)
    return retention_of(member.org)

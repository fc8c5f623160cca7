from collections.abc import Collection
from datetime import date

from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from runs.models import Month
from studio.core.cases.models import Case
from studio.core.orgs.models import Org


def this_month() -> date:
    return timezone.localdate(timezone=timezone.get_default_timezone()).replace(day=1)


def month_totals(org: Org, case: Case | None = None) -> tuple[int, int]:
    """Nano-dollars spent and reserved this month."""
    month = Month.objects.filter(org=org, case=case, start=this_month()).first()
    return (month.spent_nano, month.reserved_nano) if month else (0, 0)


def lock_months(org_id: int, case_ids: Collection[int]) -> list[tuple[int, int, int, int | None, str | None]]:
    """Id, spent, reserved, live cap and case name. The organization's row is first: it is the lock on all spending."""
    start = this_month()
    months = (
        Month.objects.filter(Q(case=None) | Q(case__in=case_ids), org_id=org_id, start=start)
        .select_for_update(of=["self"], no_key=True)
        .order_by(Coalesce(F("case_id"), 0))
        .values_list(
            "id", "spent_nano", "reserved_nano", "org__monthly_cap_nano", "case__monthly_cap_nano", "case__name"
        )
    )
    rows = list(months)
    if len(rows) <= len(case_ids):
        missing = [Month(org_id=org_id, case_id=case_id, start=start) for case_id in (None, *sorted(case_ids))]
        Month.objects.bulk_create(missing, ignore_conflicts=True)
        rows = list(months.all())
    return [
        (pk, spent, reserved, org_cap if name is None else case_cap, name)
        for pk, spent, reserved, org_cap, case_cap, name in rows
    ]

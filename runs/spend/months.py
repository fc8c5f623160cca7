from collections.abc import Collection
from datetime import date
from typing import Any

from django.db import connection
from django.db.models import Case as Either
from django.db.models import F, QuerySet, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from runs.models import Month
from runs.models.spend import NEAR_PERCENT
from studio.core.cases.models import Case
from studio.core.orgs.models import Org
from studio.core.statements import select

MONTHS = """
    SELECT month.id, spent_nano, reserved_nano, org.monthly_cap_nano, its_case.monthly_cap_nano, its_case.name
    FROM runs_month AS month
    JOIN orgs_org AS org ON org.id = month.org_id
    LEFT JOIN cases_case AS its_case ON its_case.id = month.case_id
    WHERE month.org_id = %s AND start = %s AND (month.case_id IS NULL OR month.case_id IN ({}))
    ORDER BY COALESCE(month.case_id, 0)
"""


def this_month() -> date:
    return timezone.localdate(timezone=timezone.get_default_timezone()).replace(day=1)


def month_totals(org: Org, case: Case | None = None) -> tuple[int, int]:
    """Nano-dollars spent and reserved this month."""
    month = Month.objects.filter(org=org, case=case, start=this_month()).first()
    return (month.spent_nano, month.reserved_nano) if month else (0, 0)


def near_their_caps(org_id: int) -> QuerySet[Any]:
    """This month's rows, each with its `cap`, in the order in which they are locked."""
    cap = Either(When(case=None, then="org__monthly_cap_nano"), default="case__monthly_cap_nano")
    months = Month.objects.filter(org=org_id, start=this_month(), spent_nano__gt=0).annotate(cap=cap)
    return months.filter(spent_nano__gte=F("cap") / 100 * NEAR_PERCENT).order_by(Coalesce(F("case_id"), 0))


def lock_months(org_id: int, case_ids: Collection[int]) -> list[tuple[int, int, int, int | None, str | None]]:
    """Id, spent, reserved, live cap and case name. The organization's row is first: it is the lock on all spending."""
    start = this_month()
    # SQLite has one writer, and no locks on rows.
    months = MONTHS + (" FOR NO KEY UPDATE OF month" if connection.vendor == "postgresql" else "")
    values = [org_id, start.isoformat(), list(case_ids)]
    rows = select(months, values)
    if len(rows) <= len(case_ids):
        missing = [Month(org_id=org_id, case_id=case_id, start=start) for case_id in (None, *sorted(case_ids))]
        Month.objects.bulk_create(missing, ignore_conflicts=True)
        rows = select(months, values)
    return [
        (pk, spent, reserved, org_cap if name is None else case_cap, name)
        for pk, spent, reserved, org_cap, case_cap, name in rows
    ]

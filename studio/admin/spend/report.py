"""The figures of the spend page, from the daily totals and the few calls that are not in them yet."""

from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

from django.db.models import Sum
from django.utils import timezone
from pydantic import BaseModel, Field

from runs.models.spend import NEAR_PERCENT
from runs.spend.months import this_month
from runs.spend.tallying import SETTLERS, by_day, untallied_calls
from studio.core.money import to_dollars
from studio.core.orgs.models import Org

Period = Literal["month", "30d", "90d", "12m"]
Split = Literal["case", "model"]
NO_CASE = "No case"


class CapStanding(BaseModel):
    case: str | None = Field(description="Null for the organization")
    name: str
    spent_usd: Decimal
    reserved_usd: Decimal
    cap_usd: Decimal | None
    near: bool


class SpendSeries(BaseModel):
    name: str
    calls: int
    cost_usd: Decimal
    points: list[Decimal] = Field(description="The cost for each of `dates`")


class SpendReport(BaseModel):
    organization: CapStanding
    cases: list[CapStanding]
    dates: list[date] = Field(description="Days or, over twelve months, the first of each month")
    series: list[SpendSeries]
    settled_rows: dict[str, int] = Field(description="Rows by who settled them: rules, model, people or open")


def spend_report(org: Org, period: Period, by: Split) -> SpendReport:
    dates = _dates(period)
    cases = list(org.cases.only("org", "slug", "name", "monthly_cap_nano", "archived"))
    months = org.months.filter(start=this_month()).values_list("case", "spent_nano", "reserved_nano")
    used: dict[int | None, tuple[int, int]] = {case_id: (spent, reserved) for case_id, spent, reserved in months}
    work = org.daily_work.filter(day__gte=dates[0]).aggregate(*(Sum(name) for name in SETTLERS))
    standings = [
        _standing(case.slug, case.name, case.monthly_cap_nano, *used.get(case.pk, (0, 0)))
        for case in cases
        if case.pk in used or not case.archived
    ]
    return SpendReport(
        organization=_standing(None, org.name, org.monthly_cap_nano, *used.get(None, (0, 0))),
        cases=sorted(standings, key=lambda standing: (not standing.near, -standing.spent_usd)),
        dates=dates,
        series=_series(org, dates, period == "12m", by, {case.pk: case.name for case in cases}),
        settled_rows={name: work[f"{name}__sum"] or 0 for name in SETTLERS},
    )


def _standing(slug: str | None, name: str, cap: int | None, spent: int, reserved: int) -> CapStanding:
    return CapStanding(
        case=slug,
        name=name,
        spent_usd=to_dollars(spent),
        reserved_usd=to_dollars(reserved),
        cap_usd=None if cap is None else to_dollars(cap),
        near=cap is not None and spent > 0 and spent * 100 >= cap * NEAR_PERCENT,
    )


def _dates(period: Period) -> list[date]:
    today = timezone.localdate()
    if period == "12m":
        last = today.year * 12 + today.month - 1
        return [date(month // 12, month % 12 + 1, 1) for month in range(last - 11, last + 1)]
    days = {"month": today.day, "30d": 30, "90d": 90}[period]
    return [today - timedelta(days=back) for back in reversed(range(days))]


def _series(org: Org, dates: list[date], monthly: bool, by: Split, names: dict[Any, str]) -> list[SpendSeries]:
    key = "case_id" if by == "case" else "model"
    totals = org.daily_spend.filter(day__gte=dates[0]).values_list("day", key).annotate(Sum("calls"), Sum("nano"))
    # One statement, so that a tally in between cannot count a call twice.
    recent = by_day(untallied_calls(org.pk)).values_list("day", key, "calls", "nano")
    calls: Counter[Any] = Counter()
    costs: dict[Any, Counter[date]] = {}
    for day, which, count, nano in totals.union(recent, all=True):
        if day >= dates[0]:
            calls[which] += int(count)
            costs.setdefault(which, Counter())[day.replace(day=1) if monthly else day] += int(nano)
    return [
        SpendSeries(
            name=names.get(which, NO_CASE) if by == "case" else which,
            calls=calls[which],
            cost_usd=to_dollars(cost.total()),
            points=[to_dollars(cost[day]) for day in dates],
        )
        for which, cost in sorted(costs.items(), key=lambda item: -item[1].total())
    ]

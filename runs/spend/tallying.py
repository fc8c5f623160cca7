"""Adding finished calls and changed matches to the daily totals, away from the runs themselves."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from runs.exceptions.standing import STATES, Standing
from runs.models import Call, DailySpend, DailyWork, Match
from runs.models.spend import CallState
from runs.notifications.events import warn_of_caps
from studio.core.jobs.lease import Lease

logger = logging.getLogger(__name__)
CALLS_AT_ONCE = 2000
MATCHES_AT_ONCE = 50
SETTLERS = ("rules", "model", "people", "open")
# Until then, a late reply may still correct an estimate.
ESTIMATE_STANDS_AFTER = timedelta(days=1)


def tally(org_id: int, lease: Lease) -> bool:
    """Whether more is left to count."""
    unsure = Q(state=CallState.ESTIMATED, started__gt=timezone.now() - ESTIMATE_STANDS_AFTER)
    calls = list(untallied_calls(org_id).exclude(unsure).values_list("pk", flat=True)[:CALLS_AT_ONCE])
    if calls:
        lease.commit(partial(_add_calls, org_id, calls))
        # Calls in flight together can pass the mark with none of them having expected to.
        lease.commit(partial(warn_of_caps, org_id))
    changed = Match.objects.filter(uncounted_changes__gt=0).values("pk")
    matches = list(Match.objects.filter(pk__in=changed, run__org=org_id).select_related("run")[:MATCHES_AT_ONCE])
    for match in matches:
        lease.commit(partial(_add_work, match, _rows_by_settler(match)))
    return len(calls) == CALLS_AT_ONCE or len(matches) == MATCHES_AT_ONCE


def untallied_calls(org_id: int) -> QuerySet[Call]:
    return Call.objects.filter(org=org_id, tallied=False).exclude(state=CallState.RESERVED).order_by()


def by_day(calls: QuerySet[Call]) -> QuerySet[Any, Any]:
    """Totals with the names of DailySpend's fields."""
    days = calls.values("model", day=TruncDate("started"), case_id=F("run__case_id"))
    return days.annotate(calls=Count("pk"), nano=Sum("charged_nano")).order_by()


def _add_calls(org_id: int, ids: list[int]) -> None:
    calls = Call.objects.filter(pk__in=ids)
    for line in by_day(calls):
        day = DailySpend.objects.filter(org=org_id, day=line["day"], case=line["case_id"], model=line["model"])
        added = {name: F(name) + line[name] for name in ("calls", "nano")}
        if not DailySpend.objects.filter(pk__in=day.values("pk")[:1]).update(**added):
            DailySpend.objects.create(org_id=org_id, **line)
    calls.update(tallied=True)


def _add_work(match: Match, counts: dict[str, int]) -> None:
    day, _ = DailyWork.objects.get_or_create(org_id=match.run.org_id, day=timezone.localdate(match.run.created))
    change = {name: F(name) + counts.get(name, 0) - match.counted.get(name, 0) for name in SETTLERS}
    DailyWork.objects.filter(pk=day.pk).update(**change)
    left = F("uncounted_changes") - match.uncounted_changes
    Match.objects.filter(pk=match.pk).update(counted=counts, uncounted_changes=left)


def _rows_by_settler(match: Match) -> dict[str, int]:
    """A row is the model's when a person decided as it advised, or when it had the last word."""
    if match.run.trial:
        return {}
    try:
        rows = Standing(match).rows
    except (OSError, KeyError) as error:
        logger.warning("Could not count a match of %s: %s", match.run_id, error)
        return dict(match.counted)
    opinions = dict(match.opinions.values_list("exception_id", "decision"))
    advised = {exception: STATES[decision] for exception, decision in opinions.items() if decision in STATES}
    advice, state = pl.col("id").replace_strict(advised, default=None, return_dtype=pl.String), pl.col("state")
    stands = (state == advice) if _goes_to_people(match) else (state == advice) | (state == "open")
    others = rows.filter((advice.is_not_null() & stands).not_())
    still_open = others.filter(state == "open").height
    total = sum(source["rows"] - source["excluded"] for source in match.summary["sources"].values())
    return {
        "rules": total - rows.height,
        "model": rows.height - others.height,
        "people": others.height - still_open,
        "open": still_open,
    }


def _goes_to_people(match: Match) -> bool:
    wanted = ("resolve_exceptions", f"@{match.name}.exceptions")
    return any((step["type"], step.get("over")) == wanted for step in match.run.plan["content"].get("steps", []))

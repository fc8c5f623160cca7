"""A call that belongs to no run. Nothing would settle it after a crash, so its worst case is charged up front."""

from collections.abc import Callable

from django.db import transaction

from runs.models import Month
from runs.spend.months import lock_months
from runs.spend.reserve import OverCap
from studio.core.statements import update


def prepay(org_id: int, worst: int) -> Callable[[int], object]:
    """Returns the function that puts the real cost in the place of the worst."""
    with transaction.atomic():
        [(month, spent, reserved, cap, _)] = lock_months(org_id, ())
        if worst and cap is not None and spent + reserved + worst > cap:
            raise OverCap("No call was made: it could cross the organization's monthly cap. Raise that under Defaults.")
        update(Month, {"pk": month}, spent_nano=worst)
    return lambda cost: update(Month, {"pk": month}, spent_nano=cost - worst)

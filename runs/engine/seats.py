"""Holding back a connection's calls, across all workers: to its limit, and after its provider's 429."""

import random
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from runs.engine.work import Wait, Work
from runs.models import Run, Seat
from studio.core.jobs.dispatch import wake
from studio.core.jobs.lease import one_writer
from studio.core.orgs.models import Connection
from studio.core.statements import select

LONGEST_BACKOFF_SECONDS = 60
# A waiting run is woken when its turn comes. It also looks by itself, in case the worker that owed it that died.
LOOK_AGAIN_SECONDS = 10
LOOKS_PER_SECOND = 5


def take_seat(work: Work, connection: Connection) -> None:
    """Makes the run wait unless it may call now."""
    run, now = work.run, timezone.now()
    if connection.backs_off_until and connection.backs_off_until > now:
        # Spread out, so that the provider is not met by all of them at once.
        raise Wait(now + (connection.backs_off_until - now) * random.uniform(1, 2))
    if not (connection.max_concurrent_calls or work.state.get("seated")):
        return
    work.state["seated"] = True
    mine = Seat.objects.filter(run=run, taken=True)
    if not mine.exists():
        seat = Seat(run=run, connection=connection, lane=run.case_id or 0, since=run.created)
        work.commit(lambda: Seat.objects.bulk_create([seat], ignore_conflicts=True), progress=False)
        fill_seats(connection.pk, awake=run.pk)
        if not mine.exists():
            crowd = Seat.objects.filter(connection=connection).count()
            raise Wait(now + timedelta(seconds=max(LOOK_AGAIN_SECONDS, crowd / LOOKS_PER_SECOND)))


def leaving_seat(work: Work) -> Callable[[], None]:
    """The write that frees the run's seat, if it has one, for the commit that records its call."""
    return partial(leave_seats, [work.run.pk] if work.state.pop("seated", False) else [])


def fill_seats(connection_id: int, awake: str = "") -> None:
    """Call it outside any tree's lock. One transaction for each seat, so that it never holds two runs."""
    while _fill_one(connection_id, awake):
        pass


def _fill_one(connection_id: int, awake: str) -> bool:
    seats = Seat.objects.filter(connection=connection_id)
    waiting = seats.filter(taken=False)
    with one_writer(), transaction.atomic():
        locked = Connection.objects.filter(pk=connection_id).select_for_update(no_key=True)
        most = locked.values_list("max_concurrent_calls", flat=True).first()
        if most and seats.filter(taken=True).count() >= most:
            return False
        lanes = list(waiting.values_list("lane", flat=True).distinct())
        if not lanes:
            return False
        # Every case has the same chance, however many runs it has waiting.
        for run_id in waiting.filter(lane=random.choice(lanes)).order_by("since").values_list("pk", flat=True)[:1]:
            if run_id != awake:
                wake(Run, run_id)
            waiting.filter(pk=run_id).update(taken=True)
    return True


def leave_seats(run_ids: list[str]) -> None:
    freed = "DELETE FROM runs_seat WHERE run_id IN ({}) RETURNING connection_id"
    for (connection_id,) in set(select(freed, [run_ids]) if run_ids else []):
        transaction.on_commit(partial(fill_seats, connection_id))


def back_off(connection_id: int, seconds: float) -> None:
    until = timezone.now() + timedelta(seconds=min(seconds, LONGEST_BACKOFF_SECONDS))
    sooner = Q(backs_off_until=None) | Q(backs_off_until__lt=until)
    with one_writer():
        Connection.objects.filter(sooner, pk=connection_id).update(backs_off_until=until)

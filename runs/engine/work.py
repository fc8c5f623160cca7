"""A worker's hold on one run, and the two ways in which it lets go."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NoReturn, TypeVar

from django.utils import timezone

from runs.engine.plan import Plan
from runs.engine.tree import mark_paused, mirror_children
from runs.models import Phase, Review, Run, Status, Step
from runs.models.reviews import ReviewKind
from runs.notifications.events import review_waiting
from studio.core.ids import new_id
from studio.core.jobs.lease import Lease, draining
from studio.core.statements import first, insert

Result = TypeVar("Result")
# After this long a run goes to the back of the queue, so that long runs do not keep others from a thread.
SLICE_SECONDS = 20


class Wait(BaseException):
    """Nothing more can be done now. Without a time, something else will wake the run."""

    def __init__(self, until: datetime | None = None) -> None:
        self.until = until


class Stop(BaseException):
    """The run ends. `write` shares the transaction, and `fields` are set on the run."""

    def __init__(self, status: Status, reason: str, write: Callable[[], object] = object, **fields: Any) -> None:
        self.status, self.reason, self.write, self.fields = status, reason, write, fields


class Work:
    def __init__(self, run: Run, lease: Lease) -> None:
        self.run, self.lease = run, lease
        self.plan = Plan.model_validate(run.plan)
        self.state: dict[str, Any] = run.state
        self.newest = first(Step, "run_id = %s ORDER BY number DESC", [run.pk])
        self._since = time.monotonic()
        self._carried: list[Callable[[], object]] = []

    @property
    def active_ms(self) -> int:
        return self.run.active_ms + int((time.monotonic() - self._since) * 1000)

    @property
    def unfinished(self) -> Step | None:
        return self.newest if self.newest and self.newest.phase != Phase.DONE else None

    @property
    def next_number(self) -> int:
        return self.newest.number + 1 if self.newest else 1

    def commit(self, write: Callable[[], Result], *, progress: bool = True, **fields: Any) -> Result:
        """One transaction for `write`, the cursor and `fields` of the run."""

        def with_carried() -> Result:
            for earlier in self._carried:
                earlier()
            return write()

        cursor = {"state": self.state, "active_ms": self.active_ms}
        result = self.lease.commit(with_carried, progress=progress or bool(self._carried), **cursor, **fields)
        self._carried.clear()
        for name, value in fields.items():
            setattr(self.run, name, value)
        return result

    def carry(self, write: Callable[[], object]) -> None:
        """Leaves `write` to the next commit. Only for the result of a read, which a crash would merely repeat."""
        self._carried.append(write)

    def commit_carried(self) -> None:
        if self._carried:
            self.commit(object)

    def add_step(self, also: Callable[[], object] = object, *, progress: bool = True, **fields: Any) -> Step:
        def write() -> Step:
            step = insert(Step(run=self.run, number=self.next_number, **fields), later=True)
            # Last, because it may lock the month, which all of the organization's runs need.
            also()
            return step

        counts = fields["kind"] in (Step.Kind.TURN, Step.Kind.WORKFLOW)
        self.newest = self.commit(write, progress=progress, **({"iterations": fields["iteration"]} if counts else {}))
        return self.newest

    def yield_if_due(self) -> None:
        if draining.is_set() or time.monotonic() - self._since > SLICE_SECONDS:
            raise Wait(timezone.now())

    def ask_person(self, step: Step, kind: ReviewKind, question: str, **fields: Any) -> NoReturn:
        due = self.plan.review_due
        if due.hours:
            deadline = timezone.now() + timedelta(hours=due.hours)
            fields |= {"deadline": deadline, "due_at": deadline, "when_overdue": due.when_overdue}

        def write() -> None:
            review = Review.objects.create(
                id=new_id("rev"),
                org_id=self.run.org_id,
                run=self.run,
                step=step,
                kind=kind,
                question=question,
                trial=self.run.trial,
                **fields,
            )
            step.change(phase=Phase.REVIEW)
            mark_paused(self.run)
            review_waiting(review)

        self.commit(write)
        raise Wait

    def decisions(self, step: Step) -> list[Review]:
        """The step's reviews, oldest first, once all are decided."""
        reviews = [] if step.phase == Phase.ASKED else list(step.reviews.select_related("decided_by"))
        if any(review.status == Review.Status.OPEN for review in reviews):
            raise Wait
        return reviews

    def wait_for_children(self) -> NoReturn:
        self.commit(lambda: mirror_children(self.run))
        raise Wait

"""Many children for one step, only a few at a time."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from runs.engine.plan import Plan
from runs.engine.tree import new_child
from runs.engine.work import Work
from runs.models import Phase, Run, Step


def fan_out(
    work: Work,
    step: Step,
    concurrency: int,
    children: Callable[[dict[str, Any]], Iterator[tuple[str, Plan]]],
    go_on: Callable[[Run], bool],
) -> None:
    """Returns once every child has ended.

    `children` yields titles and plans, and keeps its place in the cursor that it is given, which is committed with
    the children. `go_on` sees each child that has ended, and says whether to start any more.
    """
    cursor = work.state.setdefault("fan", {"started": 0, "live": [], "closed": False})
    mine = Run.objects.filter(parent=work.run, parent_step=step.number)
    for child in mine.filter(position__in=cursor["live"]).defer("plan").order_by("position"):
        if not child.is_live:
            cursor["live"].remove(child.position)
            cursor["closed"] = not go_on(child) or cursor["closed"]
    fresh = [] if cursor["closed"] else list(islice(children(cursor), concurrency - len(cursor["live"])))
    places = range(cursor["started"], cursor["started"] + len(fresh))
    cursor["live"] += places
    cursor["started"] += len(fresh)

    def start() -> None:
        for position, (title, plan) in zip(places, fresh, strict=True):
            new_child(work.run, step, plan, title, position)
        step.change(phase=Phase.CHILDREN)

    if fresh:
        work.commit(start)
    if cursor["live"]:
        work.wait_for_children()
    del work.state["fan"]

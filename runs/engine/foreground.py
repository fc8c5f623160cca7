"""Working on one run in this process, for commands that may have no server beside them."""

import time

from django.utils import timezone

from runs.models import Run, Status
from studio.core.jobs.dispatch import advance
from studio.core.jobs.lease import claimable

POLL_SECONDS = 0.1


def work_through(run: Run) -> None:
    """Returns once the run has ended or waits for a person. A server's workers may share the work."""
    due = [run.pk]
    while True:
        for run_id in due:
            advance(Run, run_id)
        run.refresh_from_db()
        if not run.is_live:
            return
        if not (due := list(run.subtree().filter(claimable(timezone.now())).values_list("pk", flat=True))):
            if run.status == Status.PAUSED:
                return
            time.sleep(POLL_SECONDS)

"""Working on one run in this process, for commands that may have no server beside them."""

import time

from django.utils import timezone

from runs.models import Run, Status
from studio.core.jobs.dispatch import advance
from studio.core.jobs.lease import claimable
from studio.core.statements import fetch

POLL_SECONDS = 0.1


def work_through(run: Run) -> Run:
    """Returns the run as it is once it has ended or waits for a person. A server's workers may share the work."""
    due = [run.pk]
    while True:
        for run_id in due:
            advance(Run, run_id)
        [run] = fetch(Run, "id = %s", [run.pk])
        if not run.is_live:
            return run
        if not (due := list(run.subtree().filter(claimable(timezone.now())).values_list("pk", flat=True))):
            if run.status == Status.PAUSED:
                return run
            time.sleep(POLL_SECONDS)

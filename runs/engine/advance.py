from datetime import datetime
from functools import partial

from runs.engine.agent import AgentLoop
from runs.engine.endings import end
from runs.engine.judging import judge
from runs.engine.work import Stop, Wait, Work
from runs.engine.workflow import run_workflow
from runs.llm.client import warm_up
from runs.models import Run, Status
from studio.core.jobs.lease import Lease


def advance_run(run: Run, lease: Lease) -> datetime | None:
    """Works on the run until it waits or ends."""
    if not run.is_live:
        return None
    if run.plan["kind"] == "agent":
        warm_up()  # Before the clock starts: a process's first run must not lose seconds of its timeout to imports.
    work = Work(run, lease)
    if run.status == Status.QUEUED:
        work.commit(object, progress=False, status=Status.RUNNING)
    try:
        if work.plan.kind == "workflow":
            run_workflow(work)
        elif work.plan.kind == "judging":
            judge(work)
        else:
            AgentLoop(work).run()
    except Wait as wait:
        work.commit_carried()
        return wait.until
    except Stop as stop:
        work.commit(partial(_stop, run, stop))
    return None


def _stop(run: Run, stop: Stop) -> None:
    stop.write()
    end(run, stop.status, stop.reason, **stop.fields)

import contextlib

from studio.core.jobs.lease import draining
from studio.core.jobs.scheduler import Scheduler


@contextlib.contextmanager
def scheduling(*threads):
    """Real workers in this process, one for each number of threads. The test needs real commits."""
    workers = [Scheduler(count) for count in threads]
    for worker in workers:
        worker.start()
    try:
        yield workers
    finally:
        for worker in workers:
            worker.drain(30)
        draining.clear()

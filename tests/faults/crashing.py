"""Fault points, with no hook in the product.

A worker changes the database only in commits, and does everything else between them. So dying just before and just
after each commit, and before letting go of a lease, covers every state in which a crash can leave a run.
"""

import traceback

from studio.core.jobs.lease import Lease

PLUMBING = ("commit", "add_step", "finish", "finish_decided", "guarded")


class Killed(BaseException):
    pass


class Crashes:
    """`passed` names the points so far, such as “before _record_intent”. The worker dies at number `fatal`."""

    def __init__(self, monkeypatch):
        self.arm(None)
        monkeypatch.setattr(Lease, "commit", self._guard(Lease.commit, ("before", "after")))
        monkeypatch.setattr(Lease, "release", self._guard(Lease.release, ("before",)))

    def arm(self, fatal):
        self.passed, self.fatal = [], fatal

    def _guard(self, write, sides):
        def guarded(*args, **kwargs):
            self._reach("before")
            result = write(*args, **kwargs)
            if "after" in sides:
                self._reach("after")
            return result

        return guarded

    def _reach(self, side):
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
        self.passed.append(f"{side} {next(name for name in callers if name not in (*PLUMBING, '_reach', '<genexpr>'))}")
        if len(self.passed) - 1 == self.fatal:
            raise Killed

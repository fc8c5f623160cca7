"""Warm child processes for heavy work, so that one file cannot take the site down."""

import atexit
import contextlib
import gc
import importlib
import multiprocessing
import signal
import threading
import time
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

import psutil
from django.conf import settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# Whose job this thread is working on. None in a request or a command.
lane: ContextVar[Hashable] = ContextVar("lane", default=None)
_idle: "list[_Child]" = []


class TooHeavy(ValueError):
    """The work passed its time or memory limit, or brought its process down."""


def run_heavy(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Runs a module-level function that needs no Django in a child. Its ValueErrors are raised here as they are."""
    from studio.core.jobs.lease import release_connection  # The children import this module, and have no Django.

    release_connection()
    with _turns.turn(lane.get()):
        child = _warm_child() or _Child()
        try:
            result: Result = child.run(work, args, kwargs)
            return result
        finally:
            _idle.append(child)


def warm_up() -> None:
    run_heavy(_load, settings.HEAVY_FIRST_IMPORT)


def _warm_child() -> "_Child | None":
    with contextlib.suppress(IndexError):
        while not (child := _idle.pop()).process.is_alive():
            pass
        return child
    return None


class Turns:
    """Lanes take turns. A person's request goes first, and has one process more than jobs can fill."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.waiting: list[tuple[Hashable, object]] = []
        self._last_turn: dict[Hashable, float] = {}
        self._busy = 0

    @contextlib.contextmanager
    def turn(self, whose: Hashable) -> Iterator[None]:
        self._wait(whose)
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _wait(self, whose: Hashable) -> None:
        from studio.core.jobs.lease import Postponed, draining

        ticket, most = (whose, object()), settings.HEAVY_PROCESSES + (whose is None)
        with self._changed:
            self.waiting.append(ticket)
            try:
                while self._busy >= most or ticket is not self._next():
                    self._changed.wait(1)
                    if whose and draining.is_set():
                        raise Postponed
            finally:
                self.waiting.remove(ticket)
                self._changed.notify_all()
            self._busy += 1
            self._last_turn[whose] = time.monotonic()

    def _next(self) -> object:
        return min(self.waiting, key=lambda ticket: self._last_turn.get(ticket[0], 0) if ticket[0] else -1)


_turns = Turns()


class _Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        atexit.register(self.process.kill)

    def run(self, *job: Any) -> Any:
        try:
            self.pipe.send(job)
            self._watch()
            result, error = self.pipe.recv()
        except BaseException as problem:
            self.process.kill()
            self.process.join()
            if isinstance(problem, EOFError | ConnectionError | psutil.Error):
                raise TooHeavy("The work stopped unexpectedly, which usually means that memory ran out.") from problem
            raise
        if error:
            raise error
        return result

    def _watch(self) -> None:
        deadline = time.monotonic() + settings.HEAVY_SECONDS
        while not self.pipe.poll(0.05):
            if time.monotonic() > deadline:
                raise TooHeavy(f"The work took longer than the limit of {settings.HEAVY_SECONDS} seconds.")
            if psutil.Process(self.process.pid).memory_info().rss > settings.HEAVY_MEMORY_MB * 2**20:
                raise TooHeavy(f"The work needed more than the limit of {settings.HEAVY_MEMORY_MB} MB of memory.")


def _serve(pipe: Connection) -> None:
    # A terminal or a service manager signals every process, and the parent still wants this work while it drains.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    # Readers make millions of lists and dicts, and at the usual pace the search for cycles takes a third of their time.
    gc.set_threshold(100_000)
    # The pipe closes when the parent dies, however it dies.
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            work, args, kwargs = pipe.recv()
            try:
                pipe.send((work(*args, **kwargs), None))
            except (ValueError, OSError) as error:
                pipe.send((None, error))
            except Exception:
                pipe.send((None, RuntimeError(traceback.format_exc())))
            gc.collect(1)


def _load(module: str) -> None:
    importlib.import_module(module)

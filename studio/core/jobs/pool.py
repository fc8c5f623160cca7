"""Warm child processes for heavy work, so that one file cannot take the site down."""

import contextlib
import functools
import importlib
import multiprocessing
import queue
import signal
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

import psutil
from django.conf import settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class TooHeavy(ValueError):
    """The work passed its time or memory limit, or brought its process down."""


def run_heavy(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Runs a module-level function that needs no Django in a child. Its ValueErrors are raised here as they are."""
    child = _idle().get()
    try:
        child = child if child and child.process.is_alive() else _Child()
        result: Result = child.run(work, args, kwargs)
        return result
    finally:
        _idle().put(child)


def warm_up() -> None:
    run_heavy(_load, settings.HEAVY_FIRST_IMPORT)


@functools.cache
def _idle() -> "queue.LifoQueue[_Child | None]":
    slots: queue.LifoQueue[_Child | None] = queue.LifoQueue()
    for _ in range(settings.HEAVY_PROCESSES):
        slots.put(None)
    return slots


class _Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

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
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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


def _load(module: str) -> None:
    importlib.import_module(module)

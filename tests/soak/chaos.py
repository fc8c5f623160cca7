"""The studio's processes, and what is done to them."""

import multiprocessing
import os
import signal
import time
from collections import Counter

from tests.served import eventually

LEASE_SECONDS = 4
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.soak.warm"])


def _manage(*arguments):
    from tests.soak.warm import manage

    manage(*arguments)


class Chaos:
    """`spared` are the commands that run throughout."""

    def __init__(self, chance, log, commands, services, spared):
        self.spared = spared
        self.chance, self.log, self.commands, self.services = chance, log, commands, services
        self.done, self.thawed = Counter(), 0

    def __enter__(self):
        self.bystanders = [self._start(command) for command in self.spared]
        self.workers = [self._start(command) for command in self.commands]
        return self

    def __exit__(self, *_):
        for worker in self.workers + self.bystanders:
            worker.kill()
            worker.join()

    def plan(self, runs, kills):
        """Each fault, and how many runs are launched before it."""
        few = max(1, kills // 33)
        faults = ["kill"] * kills + ["drain", *(["freeze"] if len(self.workers) > 1 else []), *self.services] * few
        self.chance.shuffle(faults)
        return [(runs * place // (len(faults) + 1), fault) for place, fault in enumerate(faults, 1)]

    def inflict(self, fault, when):
        assert all(worker.is_alive() for worker in self.workers), "A worker died by itself."
        index = self.chance.randrange(len(self.workers))
        worker = self.workers[index]
        time.sleep(self.chance.uniform(0, 0.5))
        eventually(when)
        self.done[fault] += 1
        if fault in self.services:
            self.services[fault].crash_and_restart()
        elif fault == "freeze":
            self.thawed = float("inf")
            os.kill(worker.pid, signal.SIGSTOP)
            time.sleep(2 * LEASE_SECONDS)
            os.kill(worker.pid, signal.SIGCONT)
            self.thawed = time.time()
        else:
            worker.kill() if fault == "kill" else worker.terminate()
            worker.join(120)
            assert fault == "kill" or worker.exitcode == 0, f"A drain ended with {worker.exitcode}."
            self.workers[index] = self._start(self.commands[index])

    def _start(self, command):
        seen = self.log.stat().st_size
        worker = _forks.Process(target=_manage, args=(self.log, *command))
        worker.start()
        with self.log.open() as log:
            log.seek(seen)
            said = ""
            while "is running" not in said and "Studio is at" not in said:
                assert worker.is_alive(), said + log.read()
                time.sleep(0.05)
                said += log.read()
        return worker

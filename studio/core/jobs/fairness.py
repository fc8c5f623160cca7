"""Who gets a worker's next thread."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

from studio.core.jobs.sweeper import Lane, Owed

# A lane holds at most this many threads for each one that is free, so a flood always leaves some for a newcomer.
GREED = 8


class Shares:
    """The organization with the fewest threads is next, and then its lane with the fewest. Equals take turns."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._last_turn: dict[int | Lane, int] = {}
        self._turns = itertools.count(1)

    def choose(self, owed: Iterable[Owed], running: set[Owed]) -> Iterator[Owed]:
        queues: dict[Lane, deque[Owed]] = defaultdict(deque)
        for job in owed:
            if job not in running:
                queues[job.lane].append(job)
        held: Counter[int | Lane] = Counter(holder for job in running for holder in (job.lane.org, job.lane))

        def claim_to_thread(lane: Lane) -> list[tuple[int, int]]:
            return [(held[holder], self._last_turn.get(holder, 0)) for holder in (lane.org, lane)]

        for free in range(self.threads - len(running), 0, -1):
            lanes = [lane for lane, queue in queues.items() if queue and held[lane] < GREED * free]
            if not lanes:
                return
            lane = min(lanes, key=claim_to_thread)
            held.update((lane.org, lane))
            self._last_turn[lane.org] = self._last_turn[lane] = next(self._turns)
            yield queues[lane].popleft()

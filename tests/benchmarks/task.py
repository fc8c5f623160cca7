"""The task that every agent is given: read N pages of rows. The peers' interpreter imports this too."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

MODEL, LIMIT = "gpt-4o-mini", 16_000
ABOUT = "Read one page of the ledger."
PARAMETERS = {
    "type": "object",
    "properties": {"page": {"type": "integer"}, "of": {"type": "integer"}},
    "required": ["page", "of"],
}
VENDORS = ["Northwind Traders", "Contoso Ltd", "Fabrikam GmbH", "Tailspin Toys", "Litware Inc", "Proseware SA"]
client_seconds, marks = [0.0], []
# No two pages are alike, so that no cache flatters a contender.
dice = random.Random(0)


def objective(steps):
    return f"Read all {steps} pages of the ledger, one at a time, and say which invoices look wrong."


def read_page(page: int, of: int) -> list[dict]:
    """Read one page of the ledger."""
    marks.append(engine_seconds())
    # 2 KB as JSON.
    return [
        {
            "invoice": f"INV-{dice.randrange(10**6):06}",
            "vendor": dice.choice(VENDORS),
            "date": f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
            "amount": f"{dice.randrange(10**6) / 100:.2f}",
            "quantity": dice.randint(1, 99),
            "status": dice.choice(["open", "paid", "disputed"]),
        }
        for _ in range(15)
    ]


def engine_seconds():
    return time.process_time() - client_seconds[0]


def count_as_client(owner, name):
    """Sets aside the CPU time of this function, which is the model client's call."""
    original = getattr(owner, name)

    def timed(*arguments, **named):
        start = time.thread_time()
        try:
            return original(*arguments, **named)
        finally:
            client_seconds[0] += time.thread_time() - start

    setattr(owner, name, timed)


def in_threads(work, items, threads):
    if len(items) == 1:
        return [work(items[0])]
    return list(_lasting_pool(threads).map(work, items))


# A worker's threads outlive its runs, and keep their connections.
_lasting_pool = cache(ThreadPoolExecutor)


def take_orders(contenders):
    """The child's side of `Contender`: one line of JSON in, one out."""
    name, url = sys.argv[1:3]
    answers, sys.stdout = sys.stdout, sys.stderr
    work = contenders[name](url, **json.loads(sys.argv[3]))
    for line in sys.stdin:
        marks.clear()
        start = time.perf_counter(), time.process_time(), engine_seconds()
        work(**json.loads(line))
        end = time.perf_counter(), time.process_time(), engine_seconds()
        wall, cpu, engine = (after - before for before, after in zip(start, end, strict=True))
        print(json.dumps({"wall": wall, "cpu": cpu, "engine": engine, "marks": marks}), file=answers, flush=True)

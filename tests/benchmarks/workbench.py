"""A newcomer's way to a review queue, and the workbench over a large match, on a served studio.

    python -m tests.benchmarks.workbench [ROWS ...]

Each size is two files of that many rows, with 2% exceptions.
"""

import sys

import polars as pl

from tests.benchmarks.plumbing import served, timed, until
from tests.benchmarks.tables import invoices


def call(client, path, body=None):
    return client.request("GET" if body is None else "POST", f"/api/v1{path}", json=body).raise_for_status().json()


def first_queue(client, slug):
    run = call(client, f"/catalog/{slug}/run", {})["id"]
    match = next(iter(until(client, f"/runs/{run}", "paused")["outputs"]))
    client.get(f"/runs/{run}/matches/{match}").raise_for_status()


def large_match(client, count):
    bank = pl.read_csv(invoices(count, shuffled=True), infer_schema=False)
    place = pl.int_range(pl.len()) % 100
    ledger = bank.with_columns(amount=pl.when(place == 0).then(pl.lit("0.01")).otherwise("amount")).filter(place != 1)
    sources = {}
    for name, frame in {"bank": bank, "ledger": ledger.sample(fraction=1, shuffle=True, seed=1)}.items():
        sent = client.post("/api/v1/documents", files={"file": (f"{name}.csv", frame.write_csv().encode())}).json()
        sources[name] = f"doc:{until(client, '/documents/' + sent['id'], 'ready')['id']}"
    passes = [{"match_on": ["invoice"], "compare": [{"field": "amount"}]}]
    carry = {"table": f"open_{count}", "period": "2026-12"}
    steps = [
        {"type": "match", "name": "rec", "sources": sources, "passes": passes},
        {"type": "resolve_exceptions", "name": "resolve", "over": "@rec.exceptions", "carry_forward": carry},
    ]

    def match():
        return until(client, f"/runs/{call(client, '/runs', {'steps': steps})['id']}", "paused")["id"]

    return timed("launch to the review queue", match)


def work_through(client, run):
    path = f"/runs/{run}/matches/rec"

    def pages(*endings):
        for ending in endings:
            timed(f"page {ending or '/'}", lambda ending=ending: client.get(path + ending).raise_for_status(), 5)

    pages("", "?reason=missing&page=3", "?q=vendor+77", "/matched", "/matched?q=INV-00000077", "/sign-off")
    total = call(client, f"{path}/exceptions?limit=0")["count"]
    listed = timed("list 100 exceptions", lambda: call(client, f"{path}/exceptions"), 5)
    ids = [each["id"] for each in call(client, f"{path}/exceptions?limit={min(total // 2, 10_000)}")["items"]]
    one = {"decision": "reject", "exceptions": [listed["items"][0]["id"]]}
    timed("decide one", lambda: call(client, f"{path}/decisions", one))
    timed(f"decide {len(ids) - 1:,}", lambda: call(client, f"{path}/decisions", one | {"exceptions": ids[1:]}))
    timed("reopen a group", lambda: call(client, f"{path}/decisions", {"decision": "reopen", "group": "group_5"}))
    pages("", "/decisions")
    call(client, f"/reviews/{call(client, f'/reviews?run={run}')['items'][0]['id']}/answer", {"decision": "approve"})
    timed("sign-off to workbook and carried items", lambda: until(client, f"/runs/{run}", "completed"))


def main():
    with served() as client:
        from studio.catalog.installing import CATALOG

        print("From “Run with the sample files” to the workbench, on a server that has just started")
        for slug in (slug for slug, entry in CATALOG.items() if not entry.needs_model):
            timed(slug, lambda slug=slug: first_queue(client, slug))
        for count in map(int, sys.argv[1:] or [5000, 1_000_000]):
            print(f"{count:,} rows a side, {count // 50:,} exceptions")
            work_through(client, large_match(client, count))


if __name__ == "__main__":
    main()

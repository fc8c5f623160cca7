"""What a durable step costs on PostgreSQL, beside LangGraph's checkpointer and Pydantic AI with DBOS.

DATABASE_URL names the server, on which each contender gets a database of its own. Each is a process that sends its
whole history on every call. Engine time is that process's CPU time less that of its model client's calls.
"""

import contextlib
import os
import statistics

import psycopg

from tests.benchmarks.plumbing import contender, verdict
from tests.benchmarks.scripted import ForgetfulModel
from tests.benchmarks.tokens import OURS

ROUNDS = {10: 15, 40: 5, 200: 3}
RUNS_AT_ONCE, STEPS_EACH, LATENCY = 100, 8, 0.2
ENTRIES = {
    "studio": ("studio", {}),
    "LangGraph": ("langgraph", {}),
    "LangGraph, delta channels": ("langgraph", {"deltas": True}),
    "Pydantic AI with DBOS": ("dbos", {}),
    "bare litellm": ("litellm", {}),
}
PEERS = [label for label, (name, _) in ENTRIES.items() if name not in ("studio", "litellm")]


@contextlib.contextmanager
def warmed(model, entries):
    with contextlib.ExitStack() as stack:
        agents = {
            label: stack.enter_context(contender(name, model.url, **options))
            for label, (name, options) in entries.items()
        }
        for agent in agents.values():
            agent.run(steps=3)
        yield agents


def stored_bytes(agent):
    """Tables and indexes without their dead rows, and files."""
    with psycopg.connect(agent.home.environment["DATABASE_URL"], autocommit=True) as database:
        for (table,) in database.execute("SELECT relid::regclass::text FROM pg_stat_user_tables").fetchall():
            database.execute(f"VACUUM FULL {table}")
        (size,) = database.execute("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables").fetchone()
    return int(size or 0) + sum(file.stat().st_size for file in agent.home.folder.rglob("*") if file.is_file())


def step_times(agents, steps):
    rounds = [{label: agent.run(steps=steps) for label, agent in agents.items()} for _ in range(ROUNDS[steps])]
    print(f"\nCPU ms for each call in a run of {steps} steps, its start and end included: engine, and with the client")
    engine, total = (
        {label: statistics.median(each[label][figure] for each in rounds) * 1000 / (steps + 1) for label in agents}
        for figure in ("engine", "cpu")
    )
    for label in agents:
        print(f"  {label:28}{engine[label]:7.1f}{total[label]:7.1f}")
    best, least = min(PEERS, key=engine.get), min(map(total.get, PEERS))
    print(f"Engine CPU at {steps} steps, to {best}: {verdict(engine['studio'] / engine[best], at_most=0.5)}")
    print(f"  With the clients, to the best peer: {total['studio'] / least:.2f}x", flush=True)


def costs(model):
    with warmed(model, ENTRIES) as agents:
        step_times(agents, 10)
        step_times(agents, 40)
        before = {label: stored_bytes(agents[label]) for label in ["studio", *PEERS]}
        step_times(agents, 200)
        grown = {label: (stored_bytes(agents[label]) - size) / ROUNDS[200] for label, size in before.items()}
    print("\nStored for a run of 200 steps", *(f"  {each:28}{grown[each] / 1000:9,.0f} KB" for each in grown), sep="\n")
    print(f"Bytes stored, to DBOS: {verdict(grown['studio'] / grown['Pydantic AI with DBOS'], at_most=1)}")


def flatness(model):
    with warmed(model, {"studio": ("studio", OURS)}) as agents:
        runs = [agents["studio"].run(steps=200)["marks"] for _ in range(7)]
    early, late = (statistics.median(marks[end] - marks[end - 40] for marks in runs) * 25 for end in (59, 199))
    print(f"\nUnder token_aware, engine CPU for a step is {early:.1f} ms at steps 20-60 and {late:.1f} ms at 160-200")
    print(f"Late steps to early ones: {verdict(late / early, at_most=1.2)}", flush=True)


def crowd(model):
    with warmed(model, {label: ENTRIES[label] for label in ("studio", "LangGraph", "bare litellm")}) as agents:
        order = {"steps": STEPS_EACH, "runs": RUNS_AT_ONCE}
        rounds = [{label: agent.run(**order) for label, agent in agents.items()} for _ in range(4)]
    calls = RUNS_AT_ONCE * (STEPS_EACH + 1)
    rates = {label: calls / min(each[label]["wall"] for each in rounds) for label in agents}
    print(f"\n{RUNS_AT_ONCE} runs at once in one process, with a model that takes {LATENCY * 1000:.0f} ms")
    for label, rate in rates.items():
        cpu = min(each[label]["cpu"] for each in rounds) * 1000 / calls
        print(f"  {label:28}{rate:7.1f} steps/s{cpu:7.1f} ms of CPU each")
    print(f"Steps a second, to the bare litellm loop: {verdict(rates['studio'] / rates['bare litellm'], at_least=0.7)}")
    print(f"  To LangGraph: {rates['studio'] / rates['LangGraph']:.2f}x")


def main():
    if not os.environ.get("DATABASE_URL"):
        raise SystemExit("Set DATABASE_URL to a PostgreSQL server on which this may make databases.")
    with ForgetfulModel() as model:
        costs(model)
        flatness(model)
    with ForgetfulModel(LATENCY) as model:
        crowd(model)


if __name__ == "__main__":
    main()

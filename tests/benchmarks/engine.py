"""The engine on large work, each kind against a tenth of it, worst growth first.

    python -m tests.benchmarks.engine [WORD ...]

Words choose among the kinds. Times are this process's CPU, less litellm's calls and the scripted model's answers.
"""

import itertools
import os
import random
import sys
from functools import partial

from tests import model_server
from tests.benchmarks.plumbing import fresh_studio, open_lab, report_growth
from tests.benchmarks.scripted import ForgetfulModel
from tests.benchmarks.task import count_as_client, engine_seconds
from tests.model_server import call, complete

ROOMY = {"timeout_ms": 3_600_000, "llm_budget": {"max_cost_usd": "1000", "max_llm_calls": 10_000}}
WORDS = "Lieferung payment überfällig 請求書 freight dispute credit 4711 Zürich remittance clause 12,5% накладная"


def prose(characters, seed=0):
    return " ".join(random.Random(seed).choices(WORDS.split(), k=characters // 7))[:characters]


def ledger(lab, rows, shift=0):
    lines = (f"K{n},{n * 37 % 9000 + shift}.50,{prose(60, n).replace(',', '')}" for n in range(rows))
    return "doc:" + lab.upload("\n".join(["key,amount,memo", *lines]))


def agent(lab, turns, **content):
    """A run in which the model says each of these turns and then finishes."""

    def work():
        lab.model.turns.extend([*turns, complete()])
        run = lab.settle(lab.launch(max_iterations=len(turns) + 1, **ROOMY, **content))
        assert run["status"] == "completed", run["stop_reason"]
        return run

    return work


def long_run(strategy, lab, steps):
    document = ledger(lab, steps * 3)
    turns = [call("read_document", document=document, offset=3 * n, limit=3) for n in range(steps)]
    content = {"objective": f"Read {document[4:]}.", "tools": [{"type": "action", "name": "read_document"}]}
    limit = {} if strategy == "full" else {"max_context_tokens": 16_000}
    return agent(lab, turns, context_window_strategy=strategy, **content, **limit)


def notes(lab, steps):
    pairs = (
        (call("__store_memory__", key=f"k{n}", value=prose(300, n)), call("__retrieve_memory__", key=f"k{n // 2}"))
        for n in range(steps // 2)
    )
    return agent(lab, list(itertools.chain(*pairs)), context_window_strategy="sliding_window")


def many_tools(lab, count):
    columns = [{"name": f"column_{n}", "type": "text"} for n in range(20)]
    names = [f"look_{count}_{n}" for n in range(count)]
    lab.owner.post("/tables", {"name": f"wide_{count}", "columns": columns})
    for name in names:
        lab.owner.post("/actions", {"name": name, "kind": "table_query", "table": f"wide_{count}"})
    turns = [call(names[n % count], limit=n + 1) for n in range(20)]
    return agent(lab, turns, tools=[{"type": "action", "name": name} for name in names])


def long_objective(lab, characters):
    document = lab.upload(prose(characters), "contract.txt")
    turns = [call("__log_progress__", message=f"Clause {n}") for n in range(20)]
    return agent(lab, turns, objective=f"Check doc:{document}.")


def long_replies(lab, characters):
    turns = [call("__store_memory__", key="draft", value=prose(characters, n)) for n in range(5)]
    return agent(lab, [*turns, call("__retrieve_memory__", key="draft")])


def workflow(lab, steps, ending="completed", **more):
    def work():
        run = lab.settle(lab.launch(steps=steps, llm_budget=ROOMY["llm_budget"], **more))
        assert run["status"] == ending, run["stop_reason"]
        assert not run["outputs"].get("judge", {}).get("unjudged")
        return run

    return work


def judged(lab, count):
    sources = {"bank": ledger(lab, count), "books": ledger(lab, count, shift=3)}
    passes = [{"match_on": ["key"], "compare": [{"field": "amount"}]}]
    judge = {"type": "agent", "name": "judge", "objective": "Judge them.", "over": "@rec.exceptions", **ROOMY}
    return workflow(lab, [{"type": "match", "name": "rec", "sources": sources, "passes": passes}, judge])


def repeated(step, lab, count):
    declared = {"inputs": [{"name": "rows", "type": "document"}], "input_values": {"rows": ledger(lab, count)}}
    return workflow(lab, [{"name": "each", "for_each": "@input.rows", **step}], **declared)


def reading(path, lab, steps):
    run = lab.long_runs.get(steps) or long_run("token_aware", lab, steps)()
    return lambda: [lab.owner.get(f"/runs/{run['id']}{path.format(last=steps - 50)}") for _ in range(10)]


WRITE = {"type": "action", "action": "log_finding", "arguments": {"rows": [{"ref": "@item.key"}]}}
# The large size, and whether the job itself grows with it.
KINDS = {
    **{
        f"steps under {strategy}": (partial(long_run, strategy), 1000, True)
        for strategy in ("token_aware", "sliding_window", "summarize", "full")
    },
    "steps that store and recall notes": (notes, 1000, True),
    "tools, 20 steps": (many_tools, 100, True),
    "characters of objective, 20 steps": (long_objective, 400_000, True),
    "characters in each of 5 replies": (long_replies, 500_000, True),
    "exceptions judged": (judged, 10_000, True),
    "items, a write for each": (partial(repeated, WRITE), 2000, True),
    "items, an agent for each": (partial(repeated, {"type": "agent", "objective": "Check @item.memo."}), 2000, True),
    "steps: the run, read 10 times": (partial(reading, ""), 1000, False),
    "steps: the trace's last 50, read 10 times": (partial(reading, "/trace?limit=50&offset={last}"), 1000, False),
}


def cpu_seconds(lab, kind, size):
    work, start = kind(lab, size), engine_seconds()
    run = work()
    took = engine_seconds() - start
    if getattr(kind, "args", ()) == ("token_aware",):
        lab.long_runs[size] = run
    return took


def main(*words):
    with ForgetfulModel() as model, fresh_studio() as studio:
        os.environ.update(studio.environment)
        lab = open_lab(model.url, context_window=1_000_000)
        lab.model, lab.long_runs, lines = model, {}, []
        from runs.llm.library import load_litellm

        count_as_client(load_litellm(), "completion")
        count_as_client(model_server._Handler, "do_POST")
        lab.findings(requires_approval=False)
        agent(lab, [])()
        for label, (kind, size, grows) in KINDS.items():
            if not words or any(word in label for word in words):
                small, large = (cpu_seconds(lab, kind, each) for each in (size // 10, size))
                lines.append((small, large, 10 if grows else 1, f"{size:,} {label}"))
    report_growth(lines)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Tokens billed for a long run and for judging a match's exceptions, beside LangChain's agent.

Nothing here depends on time. What repeats the start of the agent's previous request is billed at a tenth.
"""

import json
import os
from functools import cache

import numpy as np
import tiktoken

from studio.core.budgeter.tokens import tokenizer_for
from tests.benchmarks.plumbing import contender, fresh_studio, open_lab, verdict
from tests.benchmarks.scripted import reply_to
from tests.benchmarks.task import LIMIT, MODEL
from tests.model_server import ModelServer

TARGETS = {40: 0.6, 200: 0.5}
OURS = {"context_window_strategy": "token_aware", "max_context_tokens": LIMIT}
AS_SHIPPED = {
    "LangChain, defaults": {},
    "LangChain, summarizing": {"middleware": "summarizing"},
    "LangChain, context editing": {"middleware": "editing"},
}
TUNED = {
    "LangChain, summarizing all, keeps 1": {"middleware": "summarizing", "keep": 1, "summarizes_all": True},
    "LangChain, summarizing, keeps 1": {"middleware": "summarizing", "keep": 1},
    "LangChain, context editing, keeps 1": {"middleware": "editing", "keep": 1},
}


@cache
def encoded(text):
    # A message's role and delimiters take four tokens.
    return np.array([0] * 4 + tiktoken.get_encoding(tokenizer_for(MODEL).encoding).encode_ordinary(text), np.int32)


def prompt_of(body):
    texts = [json.dumps(body.get("tools", []), separators=(",", ":"))]
    for message in body["messages"]:
        calls = ["{name} {arguments}".format(**made["function"]) for made in message.get("tool_calls") or []]
        texts.append(" ".join([str(message.get("content") or ""), *calls]))
    return np.concatenate([encoded(text) for text in texts])


def bill(requests):
    """Tokens sent, those of them that a cache holds, and the largest prompt."""
    sent, cached, largest, previous = 0, 0, 0, {}
    for body in requests:
        # A summary's call does not push the agent's own prompt out of the cache.
        prompt, kind = prompt_of(body), "tools" in body
        before = previous.get(kind, prompt[:0])[: len(prompt)]
        cached += int(np.argmax(np.append(before != prompt[: len(before)], True)))
        sent, largest, previous[kind] = sent + len(prompt), max(largest, len(prompt)), prompt
    return sent, cached, largest


def long_runs(model):
    entries = [("studio", "studio", OURS), ("studio, at 4,000 tokens", "studio", OURS | {"max_context_tokens": 4000})]
    billed, shares = {}, {}
    print(f"{'':38}{'steps':>6}{'calls':>6}{'sent':>12}{'cached':>8}{'billed':>11}{'largest':>9}")
    for label, name, options in entries + [(label, "langchain", how) for label, how in (AS_SHIPPED | TUNED).items()]:
        with contender(name, model.url, **options) as agent:
            for steps in TARGETS:
                model.requests.clear()
                assert len(agent.run(steps=steps)["marks"]) == steps
                sent, cached, largest = bill(model.requests)
                billed[label, steps], shares[label, steps] = sent - cached * 9 // 10, cached / sent
                figures = f"{sent:>12,}{cached / sent:>8.0%}{billed[label, steps]:>11,}{largest:>9,}"
                print(f"{label:38}{steps:>6}{len(model.requests):>6}{figures}", flush=True)
    for steps, target in TARGETS.items():
        for peers in (AS_SHIPPED, AS_SHIPPED | TUNED):
            best = min(peers, key=lambda label, steps=steps: billed[label, steps])
            ratio = billed["studio", steps] / billed[best, steps]
            print(f"Billed input at {steps} steps, to {best}: {verdict(ratio, at_most=target)}")
    print(f"Input that repeats the previous prefix, at 200 steps: {verdict(shares['studio', 200], at_least=0.8)}")


def judging(model):
    def used(label):
        billed, calls = model.billed, len(model.bills)
        model.bills.clear()
        print(f"{label:48}{calls:>4} calls{billed.input_tokens:>9,} in{billed.output_tokens:>8,} out", flush=True)
        return billed.input_tokens + billed.output_tokens

    lab = open_lab(model.url)
    from runs.models import Opinion
    from studio.catalog.cases.three_way import OBJECTIVE
    from studio.catalog.installing import run_sample

    model.bills.clear()
    run = lab.settle(run_sample(lab.owner.member, "three-way-match").id)
    listed = lab.owner.get(f"/runs/{run['id']}/matches/three_way/exceptions", limit=1000)["items"]
    assert Opinion.objects.count() == len(listed) > 0
    ours = used(f"studio, {len(listed)} exceptions, all judged")
    told = ("id", "reason", "rule", "money", "rows", "candidates")
    exceptions = [{name: each[name] for name in told if each[name]} for each in listed]
    for label, looks_up in (("LangChain, handed the rows", False), ("LangChain, one look-up for the rows", True)):
        with contender("langchain_judge", model.url, objective=OBJECTIVE, looks_up=looks_up) as agent:
            agent.run(exceptions=exceptions)
        print(f"Tokens to judge, to {label}: {verdict(ours / used(label), at_most=0.2)}")


def main():
    os.environ.pop("DATABASE_URL", None)
    with ModelServer().respond_with(reply_to) as model, fresh_studio() as studio:
        long_runs(model)
        os.environ.update(studio.environment)
        judging(model)


if __name__ == "__main__":
    main()

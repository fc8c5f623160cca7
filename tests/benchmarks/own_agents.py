"""The studio's agent, and a loop over litellm that stores nothing."""

import json
from types import SimpleNamespace

from tests.benchmarks import task
from tests.benchmarks.plumbing import open_lab


def add_reading_tool():
    """A function in this process, as the peers' tool is, so that only the engines differ."""
    from runs.actions import kinds
    from runs.actions.base import Effect
    from runs.engine.plan import ActionSpec

    kinds.STANDARD["read_page"] = kinds.KINDS["read_page"] = SimpleNamespace(
        spec=lambda: ActionSpec(name="read_page", kind="read_page", description=task.ABOUT, parameters=task.PARAMETERS),
        prepare=lambda spec, arguments, scope: Effect("Read a page", lambda _: task.read_page(**arguments)),
    )


def reading(steps, **content):
    return {
        "objective": task.objective(steps),
        "tools": [{"type": "action", "name": "read_page"}],
        "max_iterations": steps + 1,
        "timeout_ms": 3_600_000,
        "llm_budget": {"max_cost_usd": "100", "max_llm_calls": 10_000},
    } | content


def studio(url, **content):
    lab = open_lab(url, context_window=1_000_000)
    from django.conf import settings

    from runs.engine.foreground import work_through
    from runs.engine.launch import launch
    from runs.llm.library import load_litellm
    from studio.core.content.schema import parse_content
    from studio.core.jobs.connections import guard_connections
    from studio.core.jobs.lease import release_connection

    guard_connections()
    add_reading_tool()
    task.count_as_client(load_litellm(), "completion")

    def one(steps):
        run = work_through(launch(lab.org, parse_content(reading(steps, **content))))
        assert run.status == "completed", run.stop_reason
        release_connection()

    return lambda steps, runs=1: task.in_threads(one, [steps] * runs, settings.WORKER_THREADS)


def litellm(url):
    import os

    from runs.llm.library import ENVIRONMENT

    os.environ.update(ENVIRONMENT)
    import litellm

    task.count_as_client(litellm, "completion")
    function = {"name": "read_page", "description": task.ABOUT, "parameters": task.PARAMETERS}
    options = {"api_base": url, "api_key": "none", "tools": [{"type": "function", "function": function}]}

    def one(steps):
        messages = [{"role": "user", "content": task.objective(steps)}]
        while (said := litellm.completion(f"openai/{task.MODEL}", messages, **options).choices[0].message).tool_calls:
            call = said.tool_calls[0]
            rows = json.dumps(task.read_page(**json.loads(call.function.arguments)))
            messages += [said.model_dump(exclude_none=True), {"role": "tool", "tool_call_id": call.id, "content": rows}]

    return lambda steps, runs=1: task.in_threads(one, [steps] * runs, runs)


if __name__ == "__main__":
    task.take_orders({"studio": studio, "litellm": litellm})

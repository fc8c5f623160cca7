"""The peers' agents. PEERS_PYTHON runs this, with the model on loopback and tracing off."""

import asyncio
import json
import os
import time
import uuid
from typing import Annotated, Literal

from pydantic import BaseModel

from tests.benchmarks import task


class Opinion(BaseModel):
    decision: Literal["accept", "reject", "match", "unsure"]
    reason: str
    confidence: float


def chat_model(url):
    from langchain_openai import ChatOpenAI
    from openai.resources.chat.completions import Completions

    task.count_as_client(Completions, "create")
    return ChatOpenAI(model=task.MODEL, base_url=url, api_key="none", use_responses_api=False)


def reading(agent, **options):
    def one(steps):
        config = {"recursion_limit": 10 * steps + 10, "configurable": {"thread_id": uuid.uuid4().hex}}
        agent.invoke({"messages": [("user", task.objective(steps))]}, config, **options)

    return lambda steps, runs=1: task.in_threads(one, [steps] * runs, runs)


def langchain(url, middleware=None, keep=None, summarizes_all=False):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, SummarizationMiddleware

    model, chosen = chat_model(url), []
    # Their default of four characters to a token would let these prompts pass the limit by half.
    counter = {"token_counter": lambda messages: sum(len(str(each.content)) / 2.4 + 25 for each in messages)}
    if middleware == "summarizing":
        kept = {"keep": ("messages", 2 * keep)} if keep else {}
        # By default it summarizes the last 4,000 tokens from a user's message on. Here that is nothing: it only drops.
        kept |= {"trim_tokens_to_summarize": None} if summarizes_all else {}
        chosen = [SummarizationMiddleware(model, trigger=("tokens", task.LIMIT), **counter, **kept)]
    elif middleware == "editing":
        edit = ClearToolUsesEdit(trigger=task.LIMIT, **({"keep": keep} if keep else {}))
        chosen = [ContextEditingMiddleware(edits=[edit], **counter)]
    return reading(create_agent(model, [task.read_page], middleware=chosen))


def langchain_judge(url, objective, looks_up):
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ToolStrategy

    model = chat_model(url)

    def judge(exception):
        def rows_of(exception_id: str) -> dict:
            """The rows of an exception, from each file."""
            return exception["rows"]

        tools = [rows_of] if looks_up else []
        agent = create_agent(model, tools, system_prompt=objective, response_format=ToolStrategy(Opinion))
        told = {name: value for name, value in exception.items() if name != "rows" or not looks_up}
        assert agent.invoke({"messages": [("user", json.dumps(told))]})["structured_response"]

    return lambda exceptions: [judge(each) for each in exceptions]


def langgraph(url, deltas=False):
    from langchain.agents import AgentState, create_agent
    from langgraph.channels import DeltaChannel
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.graph.message import _messages_delta_reducer
    from psycopg.rows import dict_row
    from psycopg_pool import ConnectionPool

    class DeltaState(AgentState):
        messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]

    options = {"autocommit": True, "row_factory": dict_row, "prepare_threshold": 0}
    saver = PostgresSaver(ConnectionPool(os.environ["DATABASE_URL"], max_size=20, kwargs=options, open=True))
    saver.setup()
    state = DeltaState if deltas else None
    agent = create_agent(chat_model(url), [task.read_page], checkpointer=saver, state_schema=state)
    # As with the others, a step is stored before the next begins.
    return reading(agent, durability="sync")


def dbos(url):
    from dbos import DBOS
    from openai.resources.chat.completions import AsyncCompletions
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.durable_exec.dbos import DBOSDurability
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    create = AsyncCompletions.create

    async def timed(*arguments, **named):
        start = time.thread_time()
        reply = await create(*arguments, **named)
        task.client_seconds[0] += time.thread_time() - start
        return reply

    AsyncCompletions.create = timed
    DBOS(config={"name": "bench", "system_database_url": os.environ["DATABASE_URL"], "log_level": "ERROR"})
    model = OpenAIChatModel(task.MODEL, provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = Agent(model, name="reader", tools=[DBOS.step()(task.read_page)], capabilities=[DBOSDurability()])

    @DBOS.workflow()
    async def read(steps):
        return (await agent.run(task.objective(steps), usage_limits=UsageLimits(request_limit=None))).output

    DBOS.launch()
    runner = asyncio.Runner()
    return lambda steps: runner.run(read(steps))


if __name__ == "__main__":
    task.take_orders({each.__name__: each for each in (langchain, langchain_judge, langgraph, dbos)})

"""One agent: what it is asked, what it may use, and where it must stop."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from studio.core.content.base import Strict
from studio.core.content.limits import Budget, ContextSettings
from studio.core.content.values import Values, require_distinct

# Providers accept no other characters in a tool's name.
ActionName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=60)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000_000)]
Strategy = Literal["full", "token_aware", "sliding_window", "summarize"]


class Tool(Strict):
    type: Literal["action"] = "action"
    name: ActionName = Field(title="Tool")


class OnStuck(Strict):
    iterations: int = Field(3, ge=2, le=100, title="Stuck after this many repeats")
    action: Literal["fail", "retry_with_hint", "escalate"] = Field("fail", title="When stuck")


class Agent(Strict):
    objective: Prose = Field(
        title="Objective", description="Name a document by its id; doc:ID puts the whole of it in the prompt."
    )
    connection: str | None = Field(None, max_length=60, title="Model connection")
    tools: list[Tool] = Field([], max_length=120, title="Tools")
    skills: list[Annotated[str, Field(max_length=60)]] = Field([], max_length=50, title="Skills")
    answer_fields: Values = Field([], title="Answer fields", description="Typed values that the answer must give.")
    context_window_strategy: Strategy = Field("full", title="When the history grows")
    max_context_tokens: int | None = Field(None, ge=1, le=10**8, title="Largest prompt", description="In tokens.")
    sliding_window_steps: int = Field(10, ge=1, le=1000, title="Steps that a sliding window keeps")
    context: ContextSettings = Field(default_factory=ContextSettings, title="Context window")
    max_iterations: int = Field(10, ge=1, le=10_000, title="Most steps")
    max_iterations_policy: Literal["fail", "accept_partial"] = Field("fail", title="After the last step")
    timeout_ms: int = Field(
        300_000,
        ge=1,
        le=7 * 86_400_000,
        title="Most working time",
        description="In milliseconds. Time queued or waiting for people does not count.",
    )
    max_reply_tokens: int | None = Field(None, ge=1, le=10**6, title="Longest reply", description="In tokens.")
    on_stuck: OnStuck = Field(default_factory=OnStuck, title="Going in circles")
    llm_budget: Budget = Field(default_factory=Budget, title="Caps")

    @field_validator("tools")
    @classmethod
    def _each_tool_once(cls, tools: list[Tool]) -> list[Tool]:
        require_distinct(tool.name for tool in tools)
        return tools

"""What a case says: one agent, or a workflow of steps. Forms, the API and the engine all read this one schema."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from studio.core.content.agent import Agent
from studio.core.content.base import Strict
from studio.core.content.limits import Budget, ReviewDue
from studio.core.content.steps import AnyStep, Step
from studio.core.content.values import Values, require_distinct


class Launchable(Strict):
    inputs: Values = Field([], title="Inputs", description="Given at launch, and used as @input.name.")
    review_due: ReviewDue = Field(default_factory=ReviewDue, title="Waiting for people")


class AgentContent(Launchable, Agent):
    pass


class Workflow(Launchable):
    steps: list[Step] = Field(min_length=1, max_length=100, title="Steps")
    llm_budget: Budget = Field(default_factory=Budget, title="Caps", description="For all steps together.")

    @field_validator("steps")
    @classmethod
    def _names_are_usable(cls, steps: list[AnyStep]) -> list[AnyStep]:
        require_distinct(step.name for step in steps)
        if any(step.name in ("input", "item") for step in steps):
            raise ValueError("A step cannot be named input or item: references use those words.")
        return steps


Content = AgentContent | Workflow


def parse_content(data: Mapping[str, Any]) -> Content:
    return Workflow.model_validate(data) if "steps" in data else AgentContent.model_validate(data)


def dump_content(content: Content) -> dict[str, Any]:
    """Only what was set, so that a stored case stays as its owner wrote it."""
    return content.model_dump(mode="json", exclude_unset=True)

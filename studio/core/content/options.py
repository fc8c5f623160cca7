"""The provider settings that a connection may carry."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studio.core.content.base import Strict

# No slash or colon: these go into host names, and litellm reads "os.environ/NAME" from the server's environment.
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Region = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=40)]
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

LEAST_THINKING_BUDGET = 1024


class ConnectionOptions(Strict):
    """An allow-list, because litellm's other parameters can read files, add retries or lift the reply cap."""

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    seed: int | None = Field(None, ge=0, lt=2**31)
    reasoning_effort: ReasoningEffort | None = None
    thinking_budget: int | None = Field(None, ge=LEAST_THINKING_BUDGET, le=1_000_000)
    api_version: Identifier | None = None
    region: Region | None = None
    project: Identifier | None = None
    organization: Identifier | None = None

    @model_validator(mode="after")
    def _one_way_to_think(self) -> Self:
        if self.reasoning_effort and self.thinking_budget:
            raise ValueError("Set a reasoning effort or a thinking budget, not both.")
        return self

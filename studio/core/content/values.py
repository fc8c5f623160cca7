"""Named, typed values: a case's inputs, a form's fields and an agent's answer fields."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from studio.core.content.base import Name, Strict


class Value(Strict):
    name: Name = Field(title="Name", description="Letters, digits and underscores.")
    type: Literal["text", "number", "date", "choice", "boolean", "document"] = Field("text", title="Kind")
    required: bool = Field(True, title="Required")
    label: str = Field("", max_length=200, title="Label", description="What people, or the model, are asked for.")
    choices: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field([], max_length=200, title="Choices")
    multiple: bool = Field(False, title="Several allowed")

    @model_validator(mode="after")
    def _choices_go_with_choice(self) -> Self:
        if (self.type == "choice") != bool(self.choices):
            raise ValueError("List the choices of a choice, and of no other kind.")
        return self


def require_distinct(names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise ValueError(f"The name “{name}” is used more than once.")


def _distinct(values: list[Value]) -> list[Value]:
    require_distinct(value.name for value in values)
    return values


Values = Annotated[list[Value], Field(max_length=100), AfterValidator(_distinct)]

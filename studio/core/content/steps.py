"""The steps of a workflow."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from studio.core.content.agent import ActionName, Agent, Prose
from studio.core.content.base import Name, Strict
from studio.core.content.match import MatchRules
from studio.core.content.references import REFERENCE
from studio.core.content.values import Values

Reference = Annotated[str, Field(pattern=f"^{REFERENCE}$", max_length=300)]
ExceptionsOf = Annotated[str, Field(pattern=r"^@[A-Za-z][A-Za-z0-9_]*\.exceptions$")]


def _not_among(values: Values, taken: tuple[str, ...]) -> Values:
    for value in values:
        if value.name in taken:
            raise ValueError(f"Choose another name than “{value.name}”: the step already has an output of that name.")
    return values


class Condition(Strict):
    value: Reference = Field(title="Value", description="Such as @three_way.exception_count.")
    operator: Literal["eq", "ne", "gt", "gte", "lt", "lte", "contains", "empty", "not_empty"] = Field("eq", title="Is")
    to: str = Field("", max_length=300, title="Compared with", description="A value or a reference.")

    @field_validator("to", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return str(value).lower() if isinstance(value, int | float | Decimal) else value


class BaseStep(Strict):
    name: Name = Field(title="Name", description="Later steps refer to this one as @name.field.")
    when: Condition | None = Field(None, title="Only when")


class RepeatableStep(BaseStep):
    for_each: Reference | None = Field(
        None, title="Repeat for each", description="A list, or a document's rows. Each one is @item."
    )
    concurrency: int = Field(4, ge=1, le=20, title="At the same time")


class Rejectable(Strict):
    on_reject: Literal["stop", "continue"] = Field(
        "stop", title="If rejected", description="To route a rejection, continue and test @name.approved."
    )


class MatchStep(MatchRules, BaseStep):
    type: Literal["match"]


class AgentStep(Agent, RepeatableStep):
    type: Literal["agent"]
    over: ExceptionsOf | None = Field(None, title="Judge the exceptions of", description="Such as @match.exceptions.")
    batch_size: int = Field(50, ge=1, le=200, title="Most exceptions in one prompt")

    @field_validator("answer_fields")
    @classmethod
    def _names_are_free(cls, fields: Values) -> Values:
        return _not_among(fields, ("confidence", "partial_output", "skipped"))

    @model_validator(mode="after")
    def _repeats_one_way(self) -> Self:
        if self.over and self.for_each:
            raise ValueError("A step either judges exceptions or repeats for each item, not both.")
        if self.over and self.answer_fields:
            raise ValueError("A step that judges exceptions answers with opinions, so it has no answer fields.")
        return self


class ActionStep(Rejectable, RepeatableStep):
    type: Literal["action"]
    action: ActionName = Field(title="Tool")
    arguments: dict[str, Any] = Field({}, title="Arguments", description="Values, or references such as @step.field.")


class ApprovalStep(Rejectable, RepeatableStep):
    type: Literal["approval"]
    question: Prose = Field(title="What the reviewer is asked to approve")


class FormStep(Rejectable, RepeatableStep):
    type: Literal["form"]
    question: Prose = Field(title="What the reviewer is asked")
    fields: Values = Field(min_length=1, title="Fields")

    @field_validator("fields")
    @classmethod
    def _names_are_free(cls, fields: Values) -> Values:
        return _not_among(fields, ("approved", "by", "text", "skipped"))


class CarryForward(Strict):
    """Items left open at sign-off are kept in a table, and join the same match in the next period."""

    table: str = Field(
        pattern=r"^[A-Za-z0-9]([A-Za-z0-9 _-]*[A-Za-z0-9])?$",
        max_length=100,
        title="Keep open items in the table",
        description="A new name, such as open_items. The first run makes the table.",
    )
    period: str = Field(
        pattern=r"^(@input\.\w+|\d{4}-\d\d(-\d\d)?)$",
        title="Last day of the period",
        description="A date input, such as @input.period_end.",
    )
    account: str = Field(
        "",
        pattern=r"^(@input\.\w+|[^@]*)$",
        max_length=200,
        title="Account",
        description="Keeps apart the items of several accounts or suppliers, such as @input.account.",
    )


class ResolveStep(Rejectable, BaseStep):
    type: Literal["resolve_exceptions"]
    over: ExceptionsOf = Field(title="Exceptions of", description="Such as @match.exceptions.")
    opening_balances: dict[Name, Annotated[str, Field(pattern=rf"^({REFERENCE}|-?\d{{1,18}}(\.\d{{1,8}})?)$")]] = Field(
        {},
        title="Opening balances",
        description="For each of two sources, a number or a reference such as @input.bank_opening.",
    )
    carry_forward: CarryForward | None = Field(None, title="Carry open items forward")

    @field_validator("opening_balances", mode="before")
    @classmethod
    def _as_text(cls, balances: Any) -> Any:
        return {name: str(value) for name, value in balances.items()} if isinstance(balances, dict) else balances

    @model_validator(mode="after")
    def _always_closes_the_period(self) -> Self:
        if self.carry_forward and self.when:
            raise ValueError("A step that carries items forward also clears them, so it cannot have a condition.")
        return self


AnyStep = MatchStep | AgentStep | ActionStep | ApprovalStep | FormStep | ResolveStep
Step = Annotated[AnyStep, Field(discriminator="type")]

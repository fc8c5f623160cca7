"""A request for some of a document's or a table's rows. No Django."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import Field, WithJsonSchema, field_validator

from studio.core.content.base import Strict

Operator = Literal["eq", "ne", "gt", "gte", "lt", "lte", "in", "contains", "empty"]
OPERATORS = get_args(Operator)
MAX_LIMIT = 1000
MAX_CHOICES = 1000

WHERE_SCHEMA = {"type": "object", "description": f"{{COLUMN: value}} or {{COLUMN: {{{'|'.join(OPERATORS)}: value}}}}"}


class Condition(NamedTuple):
    """`value` is a list for `in`, a bool for `empty`, and otherwise one value that is not None."""

    column: str
    operator: Operator
    value: Any


def _trim_schema(schema: dict[str, Any]) -> None:
    # The schema is sent to the model on every call.
    for part in (schema, *schema["properties"].values()):
        for key in ("title", "default", "minimum", "maximum"):
            part.pop(key, None)
    schema.pop("description", None)


class Query(Strict):
    """With `group_by` or `sum`, a row of the answer holds the grouped columns, `count` and the summed columns."""

    model_config = {"json_schema_extra": _trim_schema}

    columns: list[str] = []
    where: Annotated[dict[str, Any], WithJsonSchema(WHERE_SCHEMA)] = {}
    sort: list[str] = Field([], description="-COLUMN for descending")
    offset: int = Field(0, ge=0, le=2**31)
    limit: int = Field(50, ge=1, le=MAX_LIMIT)
    group_by: list[str] = []
    sum: list[str] = []

    @field_validator("columns", "sort", "group_by", "sum", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or []

    @field_validator("columns", "group_by", "sum")
    @classmethod
    def _each_name_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @field_validator("where")
    @classmethod
    def _conditions_are_well_formed(cls, where: dict[str, Any]) -> dict[str, Any]:
        list(_conditions(where))
        return where

    @property
    def wants_totals(self) -> bool:
        return bool(self.group_by or self.sum)

    @property
    def count_name(self) -> str:
        """What the number of rows in a group is called; a column may already be named `count`."""
        return "row_count" if "count" in (*self.group_by, *self.sum) else "count"

    def conditions(self) -> list[Condition]:
        return list(_conditions(self.where))

    def ordering(self) -> list[tuple[str, bool]]:
        """Each sort column, and whether it descends."""
        return [(name.removeprefix("-"), name.startswith("-")) for name in self.sort]

    def check(self, types: Mapping[str, str]) -> None:
        """Raise ValueError unless the query suits columns of these names and types."""
        sorted_by = [name for name, _ in self.ordering()]
        for name in (*self.columns, *self.where, *self.group_by, *self.sum, *([] if self.wants_totals else sorted_by)):
            if name not in types:
                raise ValueError(f"There is no column “{name}”. The columns are: {', '.join(types)}.")
        for name in self.sum:
            if types[name] not in ("integer", "decimal"):
                raise ValueError(f"“{name}” holds {types[name]} values, which cannot be summed.")
            if name in self.group_by:
                raise ValueError(f"“{name}” cannot be both grouped and summed.")
        totals = [*self.group_by, self.count_name, *self.sum]
        if self.wants_totals and not set(sorted_by) <= set(totals):
            raise ValueError(f"Totals can be sorted only by: {', '.join(totals)}.")


def _conditions(where: Mapping[str, Any]) -> Iterator[Condition]:
    for column, tests in where.items():
        if not isinstance(tests, dict):
            tests = {"in" if isinstance(tests, list) else "eq": tests}
        for operator, value in tests.items():
            yield _condition(column, operator, value)


def _condition(column: str, operator: Any, value: Any) -> Condition:
    if operator not in OPERATORS:
        raise ValueError(f"“{operator}” is not a comparison. Use one of: {', '.join(OPERATORS)}.")
    if value is None and operator in ("eq", "ne"):
        return Condition(column, "empty", operator == "eq")
    if operator == "empty" and not isinstance(value, bool):
        raise ValueError(f"“empty” on “{column}” takes true or false.")
    if operator == "in" and not (isinstance(value, list) and len(value) <= MAX_CHOICES):
        raise ValueError(f"“in” on “{column}” takes a list of at most {MAX_CHOICES:,} values.")
    if any(item is None or isinstance(item, dict | list) for item in (value if operator == "in" else [value])):
        raise ValueError(f"“{operator}” on “{column}” takes text, a number, true or false.")
    return Condition(column, operator, value)

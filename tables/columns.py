"""What an owner says about a table: its name, columns and key. No Django."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, ValidationInfo, field_validator, model_validator

from studio.core.content.base import ColumnType, Strict

MAX_COLUMNS = 500
MAX_DIGITS = 18
MAX_PLACES = 18
LINE = "__line__"
NUMERIC = ("integer", "decimal")


def _usable_in_a_path(name: str) -> str:
    if not name.strip(".") or "/" in name or "\\" in name or not name.isprintable():
        raise ValueError("A table's name needs a letter or digit, and cannot hold a slash or a line break.")
    return name


def _not_reserved(name: str) -> str:
    if name == LINE:
        raise ValueError(f"“{LINE}” is the name of the row number. Choose another.")
    return name


Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
TableName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_usable_in_a_path)
]


class ColumnSpec(Strict):
    name: Annotated[Label, AfterValidator(_not_reserved)]
    type: ColumnType
    required: bool = False
    choices: list[Label] = Field([], max_length=500, description="What a choice may be; anything, if there are none.")
    max_scale: int | None = Field(None, ge=0, le=MAX_PLACES, description="Refuse decimals with more places.")
    id: str | None = Field(None, description="Names an existing column when changing a table, so it can be renamed.")
    scale: int = Field(0, ge=0, le=MAX_PLACES, description="Places shown. It grows to fit what is written.")

    @model_validator(mode="after")
    def _options_suit_the_type(self) -> Self:
        if self.choices and self.type != "choice":
            raise ValueError("Only a choice column has choices.")
        if self.max_scale is not None and self.type != "decimal":
            raise ValueError("Only a decimal column has decimal places.")
        self.choices = list(dict.fromkeys(self.choices))
        if self.type != "decimal":
            self.scale = 0
        elif self.max_scale is not None:
            self.scale = self.max_scale
        return self


class Column(ColumnSpec):
    """Cells are stored under `id`, which is ours: a user's name for the column never reaches SQL."""

    id: str

    @property
    def numeric(self) -> bool:
        return self.type in NUMERIC


class Definition(Strict):
    name: TableName
    description: str = Field("", max_length=2000)
    columns: list[ColumnSpec] = Field(min_length=1, max_length=MAX_COLUMNS)
    key: list[Label] = Field([], max_length=10)

    @field_validator("columns")
    @classmethod
    def _names_differ(cls, columns: list[ColumnSpec]) -> list[ColumnSpec]:
        name, count = Counter(column.name for column in columns).most_common(1)[0]
        if count > 1:
            raise ValueError(f"Two columns are named “{name}”. Rename one.")
        return columns

    @field_validator("key", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or []

    @field_validator("key")
    @classmethod
    def _key_names_columns(cls, key: list[str], info: ValidationInfo) -> list[str]:
        names = [column.name for column in info.data.get("columns", [])]
        for name in key:
            if names and name not in names:
                raise ValueError(f"The key names “{name}”, which is not a column.")
        return list(dict.fromkeys(key))

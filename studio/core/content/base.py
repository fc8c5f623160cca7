"""What every part of the content schema shares."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=60)]
ColumnType = Literal["text", "integer", "decimal", "boolean", "date", "datetime", "choice"]


class Strict(BaseModel):
    """A misspelt field is an error: ignoring it could silently drop a cap."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

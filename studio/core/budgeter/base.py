"""What the budgeter's values share."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """A run stores these as JSON at launch and relies on them until it ends."""

    model_config = ConfigDict(frozen=True, extra="forbid")

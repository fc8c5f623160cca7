"""JSON schemas derived from a table's columns. They are sent to the model on every call, so they say little."""

from typing import Any

from tables.columns import Column
from tables.models import Table

CELL_SCHEMAS: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "choice": {"type": "string"},
    "integer": {"type": "integer"},
    "decimal": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}


def row_schema(table: Table, *, partial: bool = False) -> dict[str, Any]:
    """One row. A `partial` row changes an existing one, and needs only its key."""
    fields = table.fields
    required = [name for name, column in fields.items() if name in table.key or (column.required and not partial)]
    return {
        "type": "object",
        "properties": {name: _cell_schema(column) for name, column in fields.items()},
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def _cell_schema(column: Column) -> dict[str, Any]:
    return CELL_SCHEMAS[column.type] | ({"enum": column.choices} if column.choices else {})

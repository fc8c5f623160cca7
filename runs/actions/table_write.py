from typing import Any, Literal

from pydantic import Field

from runs.actions.base import Effect, Scope, count_of
from runs.actions.table_query import table_of
from runs.engine.plan import ActionSpec
from runs.models import Action
from studio.core.content.base import Strict
from tables import writes
from tables.schemas import row_schema

Operation = Literal["insert", "update", "upsert"]
PREVIEW_ROWS = 20


class Arguments(Strict):
    rows: str | list[dict[str, Any]] = Field(min_length=1)
    operation: Operation | None = None


def describe(action: Action) -> dict[str, Any]:
    assert action.table
    operations = action.config.get("operations") or ["insert"]
    rows = [
        {"type": "array", "items": row_schema(action.table, partial="update" in operations)},
        {"type": "string", "description": "doc:ID"},
    ]
    properties: dict[str, Any] = {"rows": {"anyOf": rows}}
    if len(operations) > 1:
        properties["operation"] = {"type": "string", "enum": operations}
    return {
        "description": action.description or f"Write rows to the table {action.table.name}. Returns how many.",
        "parameters": {"type": "object", "properties": properties, "required": ["rows"]},
        "config": {"table": action.table_id, "operations": operations},
    }


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    rows = arguments.get("rows")
    if not rows or not isinstance(rows, str | list):
        raise ValueError("Give `rows`: a list of rows, or doc:ID.")
    asked, allowed = Arguments.model_validate(arguments), spec.config["operations"]
    operation = asked.operation or allowed[0]
    if operation not in allowed:
        raise ValueError(f"This tool may only {' or '.join(allowed)}.")
    table = table_of(spec, scope)
    inserts_keys = operation == "insert" and bool(table.key)
    # The example's own run has inserted its rows since, and they must not count against a rehearsal.
    checked_as: Operation = "upsert" if inserts_keys and scope.plan.mode.example else operation
    write = writes.prepare(table, scope.reading(asked.rows) if isinstance(asked.rows, str) else asked.rows, checked_as)
    return Effect(
        f"{'Update' if operation == 'update' else 'Write'} {count_of(write.count, 'row')} in {table.name}",
        perform=write.stage,
        commit=lambda _: write.commit(run_id=scope.run.id),
        changes=True,
        new_keys=write.first_keys if inserts_keys else list,
        preview=write.preview(PREVIEW_ROWS) if spec.requires_approval else [],
    )

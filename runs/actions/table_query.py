from typing import Any

from documents.query import Query
from runs.actions.base import Effect, Scope
from runs.actions.schemas import Said, schema_of
from runs.engine.plan import ActionSpec
from runs.models import Action
from tables.models import Table
from tables.queries import run_query


class Arguments(Query, Said):
    pass


def describe(action: Action) -> dict[str, Any]:
    assert action.table
    columns = ", ".join(f"{column['name']} ({column['type']})" for column in action.table.columns)
    purpose = action.description or f"Look up rows or totals in the table {action.table.name}."
    return {
        "description": f"{purpose} Columns: {columns}.",
        "parameters": schema_of(Query),
        "config": {"table": action.table_id},
    }


def table_of(spec: ActionSpec, scope: Scope) -> Table:
    table = Table.objects.filter(org=scope.run.org_id, pk=spec.config["table"]).first()
    if table is None:
        raise ValueError("The table has been deleted.")
    return table


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    table, query = table_of(spec, scope), Arguments.model_validate(arguments)
    return Effect(f"Look up rows in {table.name}", lambda _: run_query(table, query))

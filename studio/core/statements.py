"""Plain SQL for the few statements that every step of every run makes. Everything else uses the ORM.

Building a queryset costs several times as much as running one of these. Values are plain, never expressions.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.utils import timezone

Row = TypeVar("Row", bound=models.Model)
NOT_NULL = object()


def select(sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """A list among the values fills the next `{}`, as in `id IN ({})`."""
    lists = [value for value in values if isinstance(value, list)]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql.format(*(_places(each) or "NULL" for each in lists)), flat)
        return list(cursor.fetchall())


def update(model: type[models.Model], where: Mapping[str, Any], to: Mapping[str, Any] = {}, **add: int) -> int:
    """Sets the fields in `to` and raises those in `add`. Returns the number of rows.

    A timedelta sets a time that far ahead, by the database's clock.
    """
    database, changes, tests = connections[DEFAULT_DB_ALIAS], [], []
    values: list[Any] = []
    for name, value in {**to, **add}.items():
        field = _field(model, name)
        if isinstance(value, timedelta) and database.vendor == "postgresql":
            changes.append(f'"{field.column}" = STATEMENT_TIMESTAMP() + %s')
            values.append(value)
            continue
        value = timezone.now() + value if isinstance(value, timedelta) else value
        changes.append(f'"{field.column}" = "{field.column}" + %s' if name in add else f'"{field.column}" = %s')
        values.append(field.get_db_prep_save(value, database))
    for name, value in where.items():
        field = _field(model, name)
        tests.append(f'"{field.column}" IS NOT NULL' if value is NOT_NULL else f'"{field.column}" = %s')
        values += [] if value is NOT_NULL else [field.get_db_prep_value(value, database)]
    with database.cursor() as cursor:
        cursor.execute(f"UPDATE {model._meta.db_table} SET {', '.join(changes)} WHERE {' AND '.join(tests)}", values)
        return int(cursor.rowcount)


def insert(row: Row) -> Row:
    """For a model whose id the database assigns."""
    database, meta = connections[DEFAULT_DB_ALIAS], row._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = [field.get_db_prep_save(field.pre_save(row, add=True), database) for field in fields]
    with database.cursor() as cursor:
        cursor.execute(f"INSERT INTO {meta.db_table} ({columns}) VALUES ({_places(values)}) RETURNING id", values)
        (row.pk,) = cursor.fetchone()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name)


def _places(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))

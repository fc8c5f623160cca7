"""Plain SQL for the few statements that every step of every run makes. Everything else uses the ORM.

Building a queryset costs several times as much as running one of these. Values are plain, never expressions.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.utils import timezone

Row = TypeVar("Row", bound=models.Model)
NOT_NULL = object()


@dataclass(frozen=True)
class NoLaterThan:
    """Sets a time, unless the row has an earlier one."""

    time: datetime


def select(sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """A list among the values fills the next `{}`, as in `id IN ({})`."""
    lists = [value for value in values if isinstance(value, list)]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return list(_run(sql.format(*(_places(each) or "NULL" for each in lists)), flat).fetchall())


def fetch(model: type[Row], where: str, values: Sequence[Any]) -> list[Row]:
    """Whole objects. `where` may go on to an order and a limit."""
    database, (columns, converters) = connections[DEFAULT_DB_ALIAS], _readers(model)
    found = []
    for row in map(list, select(f"SELECT {columns} FROM {model._meta.db_table} WHERE {where}", values)):
        for place, convert, column in converters:
            row[place] = convert(row[place], column, database)
        found.append(model.from_db(DEFAULT_DB_ALIAS, (), row))
    return found


def update(model: type[models.Model], where: Mapping[str, Any], to: Mapping[str, Any] = {}, **add: int) -> int:
    """Sets the fields in `to` and raises those in `add`. Returns the number of rows.

    A timedelta sets a time that far ahead, by the database's clock.
    """
    database, changes, tests = connections[DEFAULT_DB_ALIAS], [], []
    values: list[Any] = []
    for name, value in to.items():
        column, field = _field(model, name)
        if isinstance(value, NoLaterThan):
            changes.append(f"{column} = CASE WHEN {column} < %s THEN {column} ELSE %s END")
            values += [_stored(field, value.time, database)] * 2
        elif isinstance(value, timedelta) and database.vendor == "postgresql":
            changes.append(f"{column} = STATEMENT_TIMESTAMP() + %s")
            values.append(value)
        else:
            changes.append(f"{column} = %s")
            values.append(_stored(field, timezone.now() + value if isinstance(value, timedelta) else value, database))
    changes += ["{0} = {0} + %s".format(_field(model, name)[0]) for name in add]
    values += add.values()
    for name, value in where.items():
        column, field = _field(model, name)
        tests.append(f"{column} IS NOT NULL" if value is NOT_NULL else f"{column} = %s")
        values += [] if value is NOT_NULL else [_stored(field, value, database)]
    sql = f"UPDATE {model._meta.db_table} SET {', '.join(changes)} WHERE {' AND '.join(tests)}"
    return int(_run(sql, values).rowcount)


def insert(row: Row) -> Row:
    database, (fields, sql) = connections[DEFAULT_DB_ALIAS], _insertion(type(row))
    [(row.pk,)] = _run(sql, [_stored(field, field.pre_save(row, True), database) for field in fields]).fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _run(sql: str, values: Sequence[Any]) -> Any:
    """On PostgreSQL each connection keeps one cursor for these, which binds on the server and so prepares them."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        database.ensure_connection()
        if not (kept := getattr(database.connection, "preparing_cursor", None)):
            kept = database.connection.preparing_cursor = database.Database.Cursor(database.connection)
        cursor = database._prepare_cursor(kept)
    else:
        cursor = database.cursor()
    cursor.execute(sql, values)
    return cursor


def _stored(field: Any, value: Any, database: Any) -> Any:
    if type(value) in (int, str, bool, type(None)) and not isinstance(field, models.JSONField):
        return value
    return field.get_db_prep_save(value, database)


@functools.cache
def _field(model: type[models.Model], name: str) -> tuple[str, Any]:
    field: Any = model._meta.pk if name == "pk" else model._meta.get_field(name)
    return f'"{field.column}"', field


@functools.cache
def _insertion(model: type[models.Model]) -> tuple[list[Any], str]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    sql = f"INSERT INTO {model._meta.db_table} ({_columns(fields)}) VALUES ({_places(fields)})"
    return fields, f"{sql} RETURNING {model._meta.pk.column}"


@functools.cache
def _readers(model: type[models.Model]) -> tuple[str, list[tuple[int, Any, Any]]]:
    database, fields = connections[DEFAULT_DB_ALIAS], model._meta.concrete_fields
    converters = [
        (place, convert, column)
        for place, column in enumerate(field.cached_col for field in fields)
        for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
    ]
    return _columns(fields), converters


def _columns(fields: Sequence[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _places(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))

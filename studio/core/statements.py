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

from studio.core.batches import send

Row = TypeVar("Row", bound=models.Model)
NOT_NULL = object()


@dataclass(frozen=True)
class NoLaterThan:
    """Sets a time unless the row has an earlier one, or asks for rows that have it or an earlier one."""

    time: datetime


def select(sql: str, values: Sequence[Any], *, for_locks: bool = False) -> list[tuple[Any, ...]]:
    """A list among the values fills the next `{}`, as in `id IN ({})`. One that is only `for_locks` returns nothing."""
    lists = [value for value in values if isinstance(value, list)]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    sql = sql.format(*(_places(each) or "NULL" for each in lists))
    rows: list[tuple[Any, ...]] = []
    send(connections[DEFAULT_DB_ALIAS], sql, flat, "later" if for_locks else "now", rows.extend)
    return rows


def fetch(model: type[Row], where: str, values: Sequence[Any]) -> list[Row]:
    """Whole objects. `where` may go on to an order."""
    return _objects(model, f"SELECT {_readers(model)[0]} FROM {model._meta.db_table} WHERE {where}", values)


def first(model: type[Row], where: str, values: Sequence[Any]) -> Row | None:
    return next(iter(fetch(model, f"{where} LIMIT 1", values)), None)


def update(model: type[models.Model], where: Mapping[str, Any], to: Mapping[str, Any] = {}, **add: int) -> None:
    """Sets the fields in `to` and raises those in `add`."""
    database = connections[DEFAULT_DB_ALIAS]
    send(database, *_updating(database, model, where, to, add), "later", None)


def update_or_raise(
    error: type[BaseException], model: type[models.Model], where: Mapping[str, Any], to: Mapping[str, Any]
) -> None:
    def check(rows: list[Any]) -> None:
        if not rows:
            raise error

    database = connections[DEFAULT_DB_ALIAS]
    sql, values = _updating(database, model, where, to, {})
    send(database, f"{sql} RETURNING 1", values, "check", check)


def updated(model: type[Row], where: Mapping[str, Any], to: Mapping[str, Any], **add: int) -> Row | None:
    """Updates one row, and returns it as it then is."""
    sql, values = _updating(connections[DEFAULT_DB_ALIAS], model, where, to, add)
    return next(iter(_objects(model, f"{sql} RETURNING {_readers(model)[0]}", values)), None)


def insert(row: Row, *, later: bool = False) -> Row:
    """With `later`, a key that the database chooses may be unset until the end of the batch."""
    database, (fields, sql) = connections[DEFAULT_DB_ALIAS], _insertion(type(row))
    values = [_stored(field, field.pre_save(row, True), database) for field in fields]
    send(database, sql, values, "later" if later else "now", lambda rows: setattr(row, "pk", rows[0][0]))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _updating(
    database: Any, model: type[models.Model], where: Mapping[str, Any], to: Mapping[str, Any], add: Mapping[str, int]
) -> tuple[str, list[Any]]:
    """A timedelta sets a time that far ahead, by the database's clock."""
    changes, tests = [], []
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
        if value is None or value is NOT_NULL:
            tests.append(f"{column} IS NULL" if value is None else f"{column} IS NOT NULL")
        else:
            tests.append(f"{column} <= %s" if isinstance(value, NoLaterThan) else f"{column} = %s")
            values.append(_stored(field, value.time if isinstance(value, NoLaterThan) else value, database))
    return f"UPDATE {model._meta.db_table} SET {', '.join(changes)} WHERE {' AND '.join(tests)}", values


def _objects(model: type[Row], sql: str, values: Sequence[Any]) -> list[Row]:
    database, found = connections[DEFAULT_DB_ALIAS], []
    for row in map(list, select(sql, values)):
        for place, convert, column in _readers(model)[1]:
            row[place] = convert(row[place], column, database)
        found.append(model.from_db(DEFAULT_DB_ALIAS, (), row))
    return found


def _stored(field: Any, value: Any, database: Any) -> Any:
    if value is None or (type(value) in (int, str, bool) and not isinstance(field, models.JSONField)):
        return value
    return field.get_db_prep_value(value, database)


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

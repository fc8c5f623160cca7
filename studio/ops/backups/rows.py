"""A table's rows in a form that SQLite and PostgreSQL both read: one JSON line for each few hundred of them.

Values travel as the database holds them, not through model fields, so nothing is converted twice or reordered.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any
from uuid import UUID

from django.db import connection, transaction
from django.db.migrations.state import ProjectState
from django.db.models import AutoField, Model

BATCH = 200
MICROSECOND = timedelta(microseconds=1)
Table = type[Model]


def tables_of(state: ProjectState) -> dict[str, Table]:
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


@contextlib.contextmanager
def snapshot() -> Iterator[None]:
    """Everything read inside is as of one moment, and no writer waits for it."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    # Not `atomic`, which takes the write lock.
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(table: Table, file: IO[bytes]) -> int:
    count = 0
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {_columns(table)} FROM {_name(table)}")
        while batch := cursor.fetchmany(BATCH):
            file.write(json.dumps(batch, default=_portable, separators=(",", ":")).encode() + b"\n")
            count += len(batch)
    return count


def load(table: Table, file: IO[bytes]) -> None:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {_name(table)} ({_columns(table)}) FROM STDIN") as copy:
                for row in _rows(table, file):
                    copy.write_row(row)
        else:
            insert = f"INSERT INTO {_name(table)} ({_columns(table)}) VALUES ({','.join('?' * len(_fields(table)))})"
            connection.connection.executemany(insert, _rows(table, file))


def last_id(table: Table) -> int | None:
    """The last one handed out, which may be of a deleted row. It must not be used again."""
    if not isinstance(table._meta.pk, AutoField):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [_name(table), table._meta.pk.column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table._meta.db_table])
        last: int | None = cursor.fetchone()[0]
    return last


def set_last_id(table: Table, last: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [_name(table), table._meta.pk.column, last])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table._meta.db_table, last])


def _portable(value: object) -> str | int:
    """As Django keeps it in SQLite, which PostgreSQL reads too."""
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
        case date() | time() | Decimal():
            return str(value)
        case bytes() | memoryview():
            return value.hex()
        case UUID():
            return value.hex
        case timedelta():
            return value // MICROSECOND
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def _rows(table: Table, file: IO[bytes]) -> Iterator[list[Any]]:
    readers: dict[str, Callable[[Any], Any]] = {"BinaryField": bytes.fromhex}
    if connection.features.has_native_duration_field:
        readers["DurationField"] = MICROSECOND.__mul__
    kinds = [field.get_internal_type() for field in _fields(table)]
    special = [(index, readers[kind]) for index, kind in enumerate(kinds) if kind in readers]
    for line in file:
        for row in json.loads(line):
            for index, read in special:
                row[index] = None if row[index] is None else read(row[index])
            yield row


def _fields(table: Table) -> list[Any]:
    stored = [field for field in table._meta.local_concrete_fields if not getattr(field, "generated", False)]
    return sorted(stored, key=lambda field: str(field.column))


def _columns(table: Table) -> str:
    return ", ".join(connection.ops.quote_name(field.column) for field in _fields(table))


def _name(table: Table) -> str:
    return connection.ops.quote_name(table._meta.db_table)

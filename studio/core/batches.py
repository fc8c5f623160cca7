"""Sending plain SQL. In a batch on PostgreSQL, a write waits to travel with the next read or with the commit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from django.db import DEFAULT_DB_ALIAS, connections, transaction

if TYPE_CHECKING:
    from studio.core.pipeline import Pipeline, Statement

# How soon a statement's answer is needed. A `check` may raise, so its answer must come before the commit is sent.
Need = Literal["now", "check", "later"]


class Batch:
    """Within `atomic()`, statements keep their order, also among the ORM's. Only their answers and errors come late."""

    def __init__(self) -> None:
        self._database: Any = connections[DEFAULT_DB_ALIAS]
        self._waiting: list[Statement] = []
        self._owes_a_check = False
        self.may_have_committed = False

    @contextmanager
    def atomic(self) -> Iterator[None]:
        database = self._database
        outer, outermost = getattr(database, "batch", None), not database.in_atomic_block
        with transaction.atomic():
            database.batch = self
            try:
                with database.execute_wrapper(self._before_the_orm):
                    yield
            finally:
                database.batch = outer
            # Sent with the commit, the last writes hold their locks for no time. A connection that has not answered
            # yet may be dead, which must not look like a commit whose outcome is unknown.
            if outermost and self._waiting and not self._owes_a_check and _pipeline(database).in_transaction:
                self._flush_and_commit()
            self._flush()
            self.may_have_committed = True

    def add(self, statement: "Statement", need: Need) -> None:
        self._waiting.append(statement)
        self._owes_a_check |= need == "check"
        if need == "now":
            self._flush()

    def _flush(self) -> None:
        if waiting := self._waiting:
            self._waiting, self._owes_a_check = [], False
            _send_together(self._database, waiting)

    def _flush_and_commit(self) -> None:
        pipeline, place = _pipeline(self._database), len(self._waiting)
        try:
            self.add(("COMMIT", (), None), "now")
        finally:
            self.may_have_committed = not pipeline.failed_before(place)

    def _before_the_orm(self, execute: Callable[..., Any], *query: Any) -> Any:
        self._flush()
        return execute(*query)


def send(
    database: Any, sql: str, values: Sequence[Any], need: Need, then: Callable[[list[Any]], object] | None
) -> None:
    """`then` is given the statement's rows."""
    if database.vendor != "postgresql":
        cursor = database.cursor()
        cursor.execute(sql, values)
        if then:
            then(cursor.fetchall())
    elif batch := getattr(database, "batch", None):
        batch.add((sql, values, then), need)
    else:
        _send_together(database, [(sql, values, then)])


def _send_together(database: Any, statements: "list[Statement]") -> None:
    database.validate_no_broken_transaction()
    pipeline = _pipeline(database)
    # psycopg begins a transaction with the first statement that it sends itself.
    begin: list[Statement] = [] if database.autocommit or pipeline.in_transaction else [("BEGIN", (), None)]
    with database.wrap_database_errors:
        pipeline.send(begin + statements)


def _pipeline(database: Any) -> "Pipeline":
    if database.connection is None:
        database.ensure_connection()
    if not (kept := getattr(database.connection, "our_pipeline", None)):
        # On SQLite, no command should wait for psycopg to load.
        from studio.core.pipeline import Pipeline

        kept = database.connection.our_pipeline = Pipeline(database.connection)
    return kept

"""Prepared statements, several to one round trip, over libpq's pipeline mode.

psycopg's own pipeline spends as much CPU on a statement as its cursors do, and that is most of what a step costs.
"""

import select
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

# SQL, its values, and what is to be given its rows.
Statement = tuple[str, Sequence[Any], Callable[[list[Any]], object] | None]
# Lists make a new statement for each length, and the server keeps every one that is prepared.
MOST_VALUES_PREPARED = 64
CONNECTION_ERRORS = b"08"


class Pipeline:
    """One for each connection."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._libpq, self._transformer = connection.pgconn, Transformer(connection)
        self._names: dict[str, bytes] = {}
        self._results: list[PGresult] = []
        self._sent = False

    @property
    def in_transaction(self) -> bool:
        return self._libpq.transaction_status != TransactionStatus.IDLE

    def failed_before(self, place: int) -> bool:
        """Whether the last `send` is known to have stopped short of this place."""
        codes = (result.error_field(DiagnosticField.SQLSTATE) for result in self._results[:place])
        # libpq and poolers report a lost server in the place of the first answer, however far that server got.
        return not self._sent or any(code and not code.startswith(CONNECTION_ERRORS) for code in codes)

    def send(self, statements: Sequence[Statement]) -> None:
        """The server skips all that follow one which fails. Then each is given its rows, in order."""
        libpq, transformer, self._results, self._sent = self._libpq, self._transformer, [], False
        ready = [
            (sql, self._name(sql, len(values)), transformer.dump_sequence(values, [PyFormat.TEXT] * len(values)))
            for sql, values, _ in statements
        ]
        try:
            libpq.enter_pipeline_mode()
            self._sent = True
            for sql, name, values in ready:
                if name:
                    libpq.send_query_prepared(name, values)
                else:
                    libpq.send_query_params(_numbered(sql), values)
            libpq.pipeline_sync()
            self._results.extend(self._answers())
            libpq.exit_pipeline_mode()
        except BaseException:
            # Unread answers would be taken for those of the next statement.
            libpq.finish()
            raise
        # Outside a transaction the statements are committed last of all, and a failure of that is one more result.
        for result in self._results[len(statements) :]:
            self._check(result)
        for (_, _, then), result in zip(statements, self._results, strict=True):
            self._check(result)
            if then:
                transformer.set_pgresult(result)
                then(transformer.load_rows(0, result.ntuples, tuple))

    def _name(self, sql: str, places: int) -> bytes | None:
        if sql not in self._names and places <= MOST_VALUES_PREPARED:
            name = b"studio_%d" % len(self._names)
            self._check(self._libpq.prepare(name, _numbered(sql)))
            self._names[sql] = name
        return self._names.get(sql)

    def _answers(self) -> Iterator[PGresult]:
        libpq, socket = self._libpq, select.poll()
        while True:
            while (unsent := libpq.flush()) or libpq.is_busy():
                socket.register(libpq.socket, select.POLLIN | select.POLLOUT * unsent)
                socket.poll()
                libpq.consume_input()
            if (result := libpq.get_result()) is None:
                raise self._lost()
            if result.status == ExecStatus.PIPELINE_SYNC:
                return
            yield result
            libpq.get_result()  # The None that ends each statement's results.

    def _check(self, result: PGresult) -> None:
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result) if self._libpq.status == ConnStatus.OK else self._lost()

    def _lost(self) -> psycopg.Error:
        return psycopg.OperationalError(f"The connection was lost: {self._libpq.get_error_message()}")


def _numbered(sql: str) -> bytes:
    return (sql % tuple(f"${place + 1}" for place in range(sql.count("%s")))).encode()

"""psycopg 3."""

from collections.abc import Generator
from contextlib import AbstractAsyncContextManager
from typing import Any

from psycopg import AsyncConnection, Connection
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from ..errors import TransactionError
from .dialect import Dialect, Row, Statement
from .dialects import POSTGRES
from .driver import Driver, entered
from .guards import Unawaited, already_open, undone


def adapt(db: object) -> Driver | None:
    return _Psycopg(db) if isinstance(db, Connection | AsyncConnection) else None


class _Psycopg(Driver):
    how_to_begin = "`with connection.transaction():`"

    def __init__(self, connection: Connection[Any] | AsyncConnection[Any]) -> None:
        self._connection = connection
        self.is_async = isinstance(connection, AsyncConnection)

    @property
    def dialect(self) -> Dialect:
        return POSTGRES

    async def in_transaction(self) -> bool:
        return self._connection.pgconn.transaction_status != TransactionStatus.IDLE

    async def fetch(self, statement: Statement) -> Row:
        if self._connection.autocommit or await self.in_transaction():
            return await self._execute(statement)
        # Left open, it would make the next transaction() a savepoint, which commits nothing.
        async with self.begin():
            return await self._execute(statement)

    async def _execute(self, statement: Statement) -> Row:
        if isinstance(self._connection, AsyncConnection):
            async with self._connection.cursor(row_factory=tuple_row) as awaited:
                return await (await awaited.execute(*statement)).fetchone() or ()
        with self._connection.cursor(row_factory=tuple_row) as cursor:
            return cursor.execute(*statement).fetchone() or ()

    def begin(self) -> AbstractAsyncContextManager[object]:
        status = self._connection.pgconn.transaction_status
        # A closed connection's status is unknown, and psycopg has its own error for that.
        if status not in (TransactionStatus.IDLE, TransactionStatus.UNKNOWN):
            raise already_open("Without autocommit, any statement opens one.")
        return entered(self._connection.transaction())

    async def guard_commit(self) -> None:
        _CommitGuard.of(self._connection)

    def unawaited(self) -> Unawaited:
        return _CommitGuard.of(self._connection).unawaited


class _CommitGuard:
    """psycopg has no hook for a commit, but both kinds of commit go through this one method."""

    def __init__(self, connection: Any) -> None:
        self.unawaited = Unawaited()
        self._pgconn = connection.pgconn
        self._execute = connection._exec_command

    @classmethod
    def of(cls, connection: Any) -> "_CommitGuard":
        if not isinstance(guard := connection._exec_command, cls):
            guard = connection._exec_command = cls(connection)
        return guard

    def __call__(self, command: object, *args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        if command == b"COMMIT":
            try:
                self.unawaited.check()
                if self._pgconn.transaction_status == TransactionStatus.INERROR:
                    raise undone()
            except TransactionError:
                yield from self._execute(b"ROLLBACK")
                raise
        return (yield from self._execute(command, *args, **kwargs))

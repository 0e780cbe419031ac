"""A plain connection of PyMySQL or mysqlclient."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ..errors import TransactionError
from .dialect import Dialect, Row, Statement
from .dialects import MYSQL
from .driver import Driver, Errors, already_open, not_yours

_IN_PROGRESS = 1568


def adapt(db: Any) -> Driver | None:
    return _DbApi(db) if hasattr(db, "get_autocommit") else None


class _DbApi(Driver):
    # Under autocommit, even after begin(), each statement that follows a deadlock would commit.
    how_to_begin = "a transaction, on a connection with autocommit off"

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @property
    def dialect(self) -> Dialect:
        return MYSQL

    async def in_transaction(self) -> bool:
        return not self._connection.get_autocommit()

    async def fetch(self, statement: Statement) -> Row:
        return _fetch(self._connection, *statement)

    @contextlib.asynccontextmanager
    async def begin(self) -> AsyncIterator[None]:
        connection, guard = self._connection, _Guard.of(self._connection)
        try:
            # The driver's own flag misses a transaction that has only read.
            _fetch(connection, "SET TRANSACTION READ WRITE")
        except connection.Error as error:
            if error.args[0] == _IN_PROGRESS:
                raise already_open("Without autocommit, any statement opens one.") from None
            raise
        had_autocommit = connection.get_autocommit()
        connection.autocommit(False)
        try:
            with guard.reserved():
                yield
            connection.commit()
        except BaseException:
            with contextlib.suppress(connection.Error):
                connection.rollback()
            raise
        finally:
            with contextlib.suppress(connection.Error):
                connection.autocommit(had_autocommit)

    async def guard_commit(self) -> None:
        _Guard.of(self._connection).errors.watch()


class _Guard:
    """DB-API has no hooks, so this wraps one connection's methods."""

    def __init__(self, connection: Any) -> None:
        self.errors = Errors()
        self._connection = connection
        self._is_reserved = False
        self._commit, connection.commit = connection.commit, self.commit
        self._rollback, connection.rollback = connection.rollback, self.rollback
        # Every cursor's statements go through these two.
        connection.query = self.errors.noting(connection.query)
        connection.next_result = self.errors.noting(connection.next_result)

    @classmethod
    def of(cls, connection: Any) -> "_Guard":
        if not hasattr(connection, "onceward_guard"):
            connection.onceward_guard = cls(connection)
        guard: _Guard = connection.onceward_guard
        return guard

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        self._is_reserved = True
        try:
            yield
        finally:
            self._is_reserved = False

    def commit(self) -> None:
        self._require_owner()
        try:
            self.errors.check(MYSQL, lambda sql: _fetch(self._connection, sql))
        except TransactionError:
            self._rollback()
            raise
        self._commit()

    def rollback(self) -> None:
        self._require_owner()
        self.errors.forget()
        self._rollback()

    def _require_owner(self) -> None:
        if self._is_reserved:
            raise not_yours()


def _fetch(connection: Any, sql: str, parameters: Any = ()) -> Row:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        rows = cursor.fetchall()
    if not rows:
        return ()
    # The connection may have a DictCursor.
    return [*rows[0].values()] if isinstance(rows[0], dict) else [*rows[0]]

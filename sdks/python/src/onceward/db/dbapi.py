"""A plain connection of PyMySQL or mysqlclient."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from .dialect import Dialect, Row, Statement
from .dialects import MYSQL
from .driver import Driver
from .guards import Mark, WrappingGuard, already_open, first_row, not_yours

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
        return first_row(self._connection, *statement)

    @contextlib.asynccontextmanager
    async def begin(self) -> AsyncIterator[None]:
        connection, guard = self._connection, _Guard.of(self._connection, MYSQL)
        try:
            # The driver's own flag misses a transaction that has only read.
            first_row(connection, "SET TRANSACTION READ WRITE")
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
        _Guard.of(self._connection, MYSQL).errors.watch()

    async def watch_mark(self, mark: Mark) -> None:
        _Guard.of(self._connection, MYSQL).mark = mark


class _Guard(WrappingGuard):
    def __init__(self, connection: Any, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._is_reserved = False
        # Every cursor's statements go through these two.
        connection.query = self.errors.noting(connection.query)
        connection.next_result = self.errors.noting(connection.next_result)

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        self._is_reserved = True
        try:
            yield
        finally:
            self._is_reserved = False

    def commit(self) -> None:
        if self._is_reserved:
            raise not_yours()
        super().commit()

    def rollback(self) -> None:
        if self._is_reserved:
            raise not_yours()
        super().rollback()

"""Django's database connections."""

import contextlib
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.connection import ConnectionProxy

from ..errors import TransactionError
from . import dialects
from .dialect import Dialect, Row, Statement
from .driver import Driver, Errors, already_open, undone


def adapt(db: Any) -> Driver | None:
    is_connection = isinstance(db, ConnectionProxy | BaseDatabaseWrapper)
    return _Django(connections[db.alias]) if is_connection else None


class _Django(Driver):
    how_to_begin = "`with transaction.atomic():`"

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @property
    def dialect(self) -> Dialect:
        return dialects.named(self._connection.vendor)

    async def in_transaction(self) -> bool:
        return bool(self._connection.in_atomic_block)

    async def fetch(self, statement: Statement) -> Row:
        return _fetch(self._connection, *statement)

    @contextlib.asynccontextmanager
    async def begin(self) -> AsyncIterator[None]:
        # As for a durable block, a TestCase's transaction does not count.
        blocks = self._connection.atomic_blocks
        is_open = not blocks[-1]._from_testcase if blocks else not self._connection.get_autocommit()
        if is_open:
            raise already_open("Under ATOMIC_REQUESTS, give the view @non_atomic_requests.")
        with transaction.atomic(self._connection.alias):
            yield
            if self._connection.needs_rollback:
                raise undone()

    async def guard_commit(self) -> None:
        _Guard.of(self._connection).errors.watch()
        self._connection.on_commit(_Write())

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._connection.on_commit(callback)


def _fetch(connection: Any, sql: str, parameters: Any = ()) -> Row:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchone() if cursor.description else ()


class _Write:
    """A callback that does nothing. Django drops it when it rolls back the block that added it."""

    def __init__(self) -> None:
        self.handling = sys.exception()
        self.is_given_up = False

    def __call__(self) -> None:
        pass


class _Guard:
    """Django has no hook before a commit or a rollback, so this wraps one connection's methods.

    After a swallowed error, `atomic` either commits a transaction that the database has undone, or
    rolls back with no exception. Both would let the application acknowledge an event that is lost.
    """

    def __init__(self, connection: Any) -> None:
        self.errors = Errors()
        self._connection = connection
        self._commit, connection.commit = connection.commit, self.commit
        self._set_rollback, connection.set_rollback = connection.set_rollback, self.set_rollback
        self._rollback = connection.rollback
        connection.rollback = self._loud(connection.rollback)
        connection.savepoint_rollback = self._loud(connection.savepoint_rollback)
        # First, because the application's own wrappers are popped from the end.
        connection.execute_wrappers.insert(0, self.errors.noting(lambda run, *call: run(*call)))

    @classmethod
    def of(cls, connection: Any) -> "_Guard":
        if not hasattr(connection, "onceward_guard"):
            connection.onceward_guard = cls(connection)
        guard: _Guard = connection.onceward_guard
        return guard

    def commit(self) -> None:
        dialect = dialects.named(self._connection.vendor)
        try:
            self.errors.check(dialect, lambda sql: _fetch(self._connection, sql))
        except TransactionError:
            # atomic() rolls back only after Django's own errors, and then turns autocommit on.
            self._rollback()
            raise
        self._commit()

    def set_rollback(self, rollback: bool) -> None:
        self._set_rollback(rollback)
        # The application means to undo the innermost block, and so the writes that are in it.
        block = set(self._connection.savepoint_ids) - {None}
        for savepoints, callback, _ in self._connection.run_on_commit:
            if isinstance(callback, _Write) and block <= savepoints:
                callback.is_given_up = rollback

    def _loud(self, roll_back: Callable[..., None]) -> Callable[..., None]:
        def wrapper(*savepoint: str) -> None:
            writes = self._writes()
            if not savepoint:
                self.errors.forget()
            roll_back(*savepoint)
            raising = sys.exception()
            if any(w.handling is raising and not w.is_given_up for w in writes - self._writes()):
                raise undone()

        return wrapper

    def _writes(self) -> set[_Write]:
        return {hook for _, hook, _ in self._connection.run_on_commit if isinstance(hook, _Write)}

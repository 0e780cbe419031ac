"""Django's database connections."""

import contextlib
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.connection import ConnectionProxy

from . import dialects
from .dialect import Dialect, Row, Statement
from .driver import Driver
from .guards import Mark, WrappingGuard, already_open, first_row, undone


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
        return first_row(self._connection, *statement)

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
        _Guard.of(self._connection, self.dialect).errors.watch()
        self._connection.on_commit(_Write())

    async def watch_mark(self, mark: Mark) -> None:
        _Guard.of(self._connection, self.dialect).mark = mark

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._connection.on_commit(callback)


class _Write:
    """A callback that does nothing. Django drops it when it rolls back the block that added it."""

    def __init__(self) -> None:
        self.handling = sys.exception()
        self.is_given_up = False

    def __call__(self) -> None:
        pass


class _Guard(WrappingGuard):
    """After a swallowed error in the ORM, `atomic` also rolls back with no exception."""

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._set_rollback, connection.set_rollback = connection.set_rollback, self.set_rollback
        connection.rollback = self._loud(connection.rollback)
        connection.savepoint_rollback = self._loud(connection.savepoint_rollback)
        # First, because the application's own wrappers are popped from the end.
        connection.execute_wrappers.insert(0, self.errors.noting(lambda run, *call: run(*call)))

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
            roll_back(*savepoint)
            raising = sys.exception()
            if any(w.handling is raising and not w.is_given_up for w in writes - self._writes()):
                raise undone()

        return wrapper

    def _writes(self) -> set[_Write]:
        return {hook for _, hook, _ in self._connection.run_on_commit if isinstance(hook, _Write)}

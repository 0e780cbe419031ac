"""Makes a commit raise where the database or the driver would lose a write without a word."""

import contextlib
from collections.abc import Callable
from typing import Any, Self, TypeVar

from ..errors import TransactionError
from .dialect import Dialect, Row, Statement

R = TypeVar("R")

_MAX_KINDS_OF_ERROR = 100


class Unawaited(list[str]):
    """The names of the calls that have been made on a connection, and not yet awaited."""

    def check(self) -> None:
        if self:
            names = ", ".join(self)
            self.clear()
            raise TransactionError(f"The commit was refused, because {names} was never awaited.")


class Errors:
    """The database errors that one transaction has met since Onceward first wrote in it."""

    def __init__(self) -> None:
        self._seen: list[BaseException] | None = None

    def watch(self) -> None:
        self._seen = self._seen or []

    def forget(self) -> None:
        self._seen = None

    def note(self, error: BaseException) -> None:
        if self._seen is not None:
            # One of each kind, however many duplicate rows a batch may skip.
            kinds = [(type(seen), seen.args[:1]) for seen in self._seen]
            if (type(error), error.args[:1]) not in kinds and len(kinds) < _MAX_KINDS_OF_ERROR:
                self._seen.append(error)

    def noting(self, execute: Callable[..., R]) -> Callable[..., R]:
        def wrapper(*args: Any, **kwargs: Any) -> R:
            try:
                return execute(*args, **kwargs)
            except Exception as error:
                self.note(error.__cause__ or error)
                raise

        return wrapper

    def check(self, dialect: Dialect, ask: Callable[[str], Row]) -> None:
        """Call it just before the commit, and roll back if it raises."""
        seen, self._seen = self._seen, None
        if seen is not None and dialect.was_undone(seen, ask):
            raise undone() from (seen[-1] if seen else None)


class Mark:
    """An event's mark, which outlives a rollback on MySQL if DDL has committed it."""

    def __init__(self, confirm: Statement) -> None:
        self.has_survived = False
        self._confirm = confirm

    def look(self, connection: Any) -> None:
        """After a rollback. Only the connection that made the mark can tell it from a rival's."""
        with contextlib.suppress(Exception):
            try:
                first_row(connection, *self._confirm)
                self.has_survived = True
            finally:
                first_row(connection, "ROLLBACK")


class WrappingGuard:
    """For a connection that has no hook before its commit: wraps that one object's methods."""

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        self.errors = Errors()
        self.mark: Mark | None = None
        self._connection = connection
        self._dialect = dialect
        self._commit, self._rollback = connection.commit, connection.rollback
        connection.commit, connection.rollback = self.commit, self.rollback

    @classmethod
    def of(cls, connection: Any, dialect: Dialect) -> Self:
        if not hasattr(connection, "onceward_guard"):
            connection.onceward_guard = cls(connection, dialect)
        guard: Self = connection.onceward_guard
        return guard

    def commit(self) -> None:
        try:
            self.errors.check(self._dialect, lambda sql: first_row(self._connection, sql))
        except TransactionError:
            # The caller may not, as this is none of its driver's errors.
            self._undo()
            raise
        self._commit()
        self.mark = None

    def rollback(self) -> None:
        self._undo()

    def _undo(self) -> None:
        self.errors.forget()
        self._rollback()
        mark, self.mark = self.mark, None
        if mark:
            mark.look(self._connection)


def first_row(connection: Any, sql: str, parameters: Any = ()) -> Row:
    """On a DB-API connection, whose cursors may give dicts."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        row = cursor.fetchone() if cursor.description else ()
    return [*row.values()] if isinstance(row, dict) else row


def undone() -> TransactionError:
    return TransactionError(
        "The transaction was rolled back, because a database error in it was caught and ignored."
        " Let the error end the transaction."
    )


def cut_short() -> TransactionError:
    return TransactionError(
        "The transaction ended before your code did, so the rest was rolled back. A database error"
        " was caught and ignored, or a statement such as TRUNCATE committed."
    )


def not_yours() -> TransactionError:
    return TransactionError("Onceward owns this transaction, and ends it when your code returns.")


def already_open(advice: str = "") -> TransactionError:
    return TransactionError(
        f"Onceward must own this transaction, but its caller has one open. {advice}".strip()
    )

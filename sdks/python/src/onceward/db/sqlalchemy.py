"""SQLAlchemy 2: sessions and connections, synchronous or not."""

import contextlib
import functools
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, TextClause, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session, scoped_session

from . import dialects
from .dialect import Dialect, Row, Statement
from .driver import Driver, entered, run_now
from .guards import Errors, Mark, Unawaited, already_open, not_yours

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession

R = TypeVar("R")

_guards: "WeakKeyDictionary[Connection, _Guard]" = WeakKeyDictionary()
_unawaited: WeakKeyDictionary[Session | Connection, Unawaited] = WeakKeyDictionary()


def adapt(db: Any) -> Driver | None:
    if isinstance(db, scoped_session) or type(db).__name__ == "async_scoped_session":
        db = db()
    if isinstance(db, Session | Connection):
        return _Sync(db)
    # By attribute, since SQLAlchemy's asyncio package cannot be imported without greenlet.
    inner = getattr(db, "sync_session", None) or getattr(db, "sync_connection", None)
    return _Async(db, _Sync(inner)) if inner else None


def engine_of(sessions: Any) -> Any:
    """The engine of a sessionmaker of either kind, or None if `sessions` is not one."""
    if not any(kind.__name__.endswith("sessionmaker") for kind in type(sessions).__mro__):
        return None
    engine = sessions.kw.get("bind")
    if sessions.kw.get("binds") or not isinstance(getattr(engine, "sync_engine", engine), Engine):
        raise TypeError("The sessionmaker must be bound to one engine, so that one commit has all.")
    return engine


@contextlib.contextmanager
def refusing_commits(connection: Any) -> Iterator[None]:
    """If the block raises they stay refused, since a cancelled handler's thread may still run."""
    guard = _Guard.of(getattr(connection, "sync_connection", connection))
    guard.reservations += 1
    yield
    guard.reservations -= 1


class _Sync(Driver):
    how_to_begin = "`with session.begin():`"

    def __init__(self, db: Session | Connection) -> None:
        self._db = db

    @property
    def dialect(self) -> Dialect:
        return dialects.named(self._bind().dialect.name)

    async def in_transaction(self) -> bool:
        bind = self._bind()
        is_joined = isinstance(bind, Connection) and bind.in_transaction()
        if not (is_joined or self._db.in_transaction()):
            return False
        connection = self._connection()
        raw: Any = connection.connection.dbapi_connection
        return not connection.dialect.detect_autocommit_setting(raw)

    async def fetch(self, statement: Statement) -> Row:
        parameters = {f"p{index}": value for index, value in enumerate(statement.parameters)}
        result = self._connection().execute(_clause(statement.sql), parameters)
        return result.one() if result.returns_rows else ()

    def begin(self) -> AbstractAsyncContextManager[object]:
        self.require_idle()
        return entered(self._db.begin())

    async def guard_commit(self) -> None:
        _Guard.of(self._connection()).errors.watch()
        if isinstance(self._db, Session):
            block = self._db.get_nested_transaction() or self._db.get_transaction()
            while block:
                _end_aloud(block)
                block = block.parent

    async def watch_mark(self, mark: Mark) -> None:
        _Guard.of(self._connection()).mark = mark

    @contextlib.contextmanager
    def refusing_commits(self) -> Iterator[None]:
        guard = _Guard.of(self._connection())
        guard.reservations += 1
        try:
            yield
        finally:
            guard.reservations -= 1

    def unawaited(self) -> Unawaited:
        if self._db not in _unawaited:
            _unawaited[self._db] = Unawaited()
            if isinstance(self._db, Session):
                event.listen(self._db, "before_commit", lambda db: _unawaited[db].check())
            else:
                _Guard.of(self._db)
        return _unawaited[self._db]

    def after_commit(self, callback: Callable[[], None]) -> None:
        if isinstance(self._db, Session) and "onceward.wakes" not in self._db.info:
            self._db.info["onceward.wakes"] = True
            event.listen(self._db, "after_commit", lambda _: callback())

    def require_idle(self) -> None:
        if self._db.in_transaction():
            raise already_open("Any use of a session opens one.")
        if isinstance(self._db, Connection):
            # After a refused commit, it begins nothing until it is told this. Nothing is sent.
            self._db.rollback()

    def _bind(self) -> Any:
        return self._db.get_bind() if isinstance(self._db, Session) else self._db

    def _connection(self) -> Connection:
        return self._db.connection() if isinstance(self._db, Session) else self._db


class _Async(Driver):
    """Runs the synchronous driver in SQLAlchemy's greenlet."""

    is_async = True
    how_to_begin = "`async with session.begin():`"

    def __init__(self, db: "AsyncSession | AsyncConnection", inner: _Sync) -> None:
        self._db = db
        self._inner = inner

    @property
    def dialect(self) -> Dialect:
        return self._inner.dialect

    async def in_transaction(self) -> bool:
        return await self._run(self._inner.in_transaction())

    async def fetch(self, statement: Statement) -> Row:
        return await self._run(self._inner.fetch(statement))

    def begin(self) -> AbstractAsyncContextManager[object]:
        self._inner.require_idle()
        return self._db.begin()

    async def guard_commit(self) -> None:
        await self._run(self._inner.guard_commit())

    async def watch_mark(self, mark: Mark) -> None:
        await self._run(self._inner.watch_mark(mark))

    def refusing_commits(self) -> AbstractContextManager[object]:
        return self._inner.refusing_commits()

    def unawaited(self) -> Unawaited:
        return self._inner.unawaited()

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._inner.after_commit(callback)

    async def _run(self, logic: Coroutine[Any, Any, R]) -> R:
        return await self._db.run_sync(lambda _: run_now(logic))


def _end_aloud(block: Any) -> None:
    """After a swallowed error in a flush, `with session.begin()` rolls back with no exception.

    No event tells of that. This makes the block try its commit, which raises PendingRollbackError.
    """
    block._transaction_is_active = lambda: not block._transaction_is_closed()


@functools.lru_cache(maxsize=256)
def _clause(sql: str) -> TextClause:
    return text(sql % tuple(f":p{index}" for index in range(sql.count("%s"))))


class _Guard:
    """Checks each commit of one connection."""

    def __init__(self, connection: Connection) -> None:
        self.errors = Errors()
        self.mark: Mark | None = None
        self.reservations = 0
        event.listen(connection, "commit", self._check)
        event.listen(connection, "rollback", self._before_rollback)

    @classmethod
    def of(cls, connection: Connection) -> "_Guard":
        if connection not in _guards:
            _guards[connection] = cls(connection)
        return _guards[connection]

    def _check(self, connection: Connection) -> None:
        try:
            if self.reservations:
                raise not_yours()
            _unawaited.get(connection, Unawaited()).check()
            dialect = dialects.named(connection.dialect.name)
            self.errors.check(dialect, lambda sql: connection.exec_driver_sql(sql).one())
        except BaseException:
            # After a failed commit, SQLAlchemy takes the transaction for ended, and sends nothing.
            self._before_rollback(connection)
            with contextlib.suppress(Exception):
                connection.connection.rollback()
            raise
        self.mark = None

    def _before_rollback(self, connection: Connection) -> None:
        """No event follows a rollback, and by then a session has given its connection back."""
        self.errors.forget()
        mark, self.mark = self.mark, None
        if mark and not connection.invalidated:
            with contextlib.suppress(Exception):
                connection.connection.rollback()
                mark.look(connection.connection)


# SQLAlchemy offers this event only for a whole engine.
@event.listens_for(Engine, "handle_error")
def _note_error(context: ExceptionContext) -> None:
    if context.connection is not None and (guard := _guards.get(context.connection)):
        guard.errors.note(context.original_exception)

"""The library's own connections, which handlers cannot use up. Any thread may use them."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl

from ..errors import OncewardError
from . import dialects
from .dialect import Dialect, Row, Statement

_WAIT_SECONDS = 5
_MAX_COLLISIONS = 10


class Unreachable(OncewardError):
    """There was no connection, so nothing was sent."""


def plain_url(url: str) -> str:
    """Without what only SQLAlchemy would understand."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        raise ValueError("The database must be a URL, such as postgres://user:password@host/name.")
    scheme = scheme.partition("+")[0].replace("mariadb", "mysql")
    dialects.named(scheme)
    settings = dict(parse_qsl(url.partition("?")[2]))
    # The binary would ignore `ssl`, and would accept any public certificate if it checked no name.
    mode = settings.get("sslmode") or settings.get("ssl-mode", "")
    if "ssl" in settings or mode.lower() in ("verify-ca", "verify_ca"):
        raise ValueError(
            "In the database's URL, ask for TLS with sslmode=verify-full, or for MySQL with"
            " ssl-mode=verify_identity."
        )
    return _without("charset", f"{scheme}://{rest}")


class Pool:
    def __init__(self, url: Callable[[], str], size: int) -> None:
        self._url = url
        self._size = size
        self._reset()

    @property
    def dialect(self) -> Dialect:
        return dialects.named(self._url().partition(":")[0])

    def call(self, function: str, /, **arguments: object) -> Row:
        return self.run(self.dialect.call(function, arguments))[0]

    def run(self, statement: Statement) -> list[Row]:
        """Runs one statement, and commits it."""
        dialect = self.dialect
        for _ in range(_MAX_COLLISIONS):
            try:
                return self._run(dialect, statement)
            except Exception as error:
                if not dialect.is_collision(error):
                    raise
        return self._run(dialect, statement)

    def close(self) -> None:
        if self._pid == os.getpid():
            for connection in self._take_idle():
                connection.close()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._idle: list[Any] = []
        self._turns = threading.BoundedSemaphore(self._size)

    def _run(self, dialect: Dialect, statement: Statement) -> list[Row]:
        if self._pid != os.getpid():
            # After a fork, the connections are the parent's. Closing them would end its sessions.
            self._reset()
        turns = self._turns
        if not turns.acquire(timeout=_WAIT_SECONDS):
            raise Unreachable(f"No database connection was free within {_WAIT_SECONDS} seconds.")
        try:
            connection = self._begin(dialect)
            with _closed_on_error(connection), connection.cursor() as cursor:
                cursor.execute(statement.sql, statement.parameters or None)
                rows = list(cursor.fetchall()) if cursor.description else []
                if dialect.commit_own:
                    cursor.execute(dialect.commit_own)
            self._idle.append(connection)
            return rows
        finally:
            turns.release()

    def _begin(self, dialect: Dialect) -> Any:
        for connection in self._take_idle():
            # The server may have closed it meanwhile.
            with contextlib.suppress(Exception):
                return _begun(dialect, connection)
        try:
            return _begun(dialect, dialect.connect(_without("pool_size", self._url())))
        except ImportError:
            raise
        except Exception as error:
            raise Unreachable(f"Cannot connect to the database: {error}") from error

    def _take_idle(self) -> Iterator[Any]:
        with contextlib.suppress(IndexError):
            while True:
                yield self._idle.pop()


def _begun(dialect: Dialect, connection: Any) -> Any:
    with _closed_on_error(connection), connection.cursor() as cursor:
        cursor.execute(dialect.begin_own)
    return connection


@contextlib.contextmanager
def _closed_on_error(connection: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with contextlib.suppress(Exception):
            connection.close()
        raise


def _without(setting: str, url: str) -> str:
    start, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and not pair.startswith(f"{setting}=")]
    return f"{start}?{'&'.join(kept)}" if kept else start

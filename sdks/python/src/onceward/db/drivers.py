"""Finds the driver for what the application passed. Only that driver's package is imported."""

import functools
import importlib
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeAlias

from .driver import Driver


class SyncDatabase(Protocol):
    """A SQLAlchemy `Session` or `Connection`, or the connection of Django or a driver."""

    def commit(self) -> None: ...


class AsyncDatabase(Protocol):
    """A SQLAlchemy `AsyncSession` or `AsyncConnection`, or a psycopg `AsyncConnection`."""

    def commit(self) -> Awaitable[None]: ...


Database: TypeAlias = SyncDatabase | AsyncDatabase

_MODULES = {
    "sqlalchemy": "sqlalchemy",
    "django": "django",
    "psycopg": "psycopg",
    "pymysql": "dbapi",
    "MySQLdb": "dbapi",
}


def driver_for(db: object) -> Driver:
    # Not type(), because tracing libraries wrap connections in proxies.
    kind: type = db.__class__
    adapt = _adapter(kind)
    if adapt and (driver := adapt(db)):
        return driver
    raise TypeError(
        "The first argument must be your transaction's SQLAlchemy session or connection, psycopg"
        f" or PyMySQL connection, or django.db.connection. It is of type {kind.__name__}."
    )


@functools.lru_cache(maxsize=256)
def _adapter(kind: type) -> Callable[[Any], Driver | None] | None:
    for base in kind.__mro__:
        if module := _MODULES.get(base.__module__.partition(".")[0]):
            adapter = importlib.import_module(f"{__package__}.{module}")
            adapt: Callable[[Any], Driver | None] = adapter.adapt
            return adapt
    return None

"""What differs between drivers.

The library's logic is written once, as coroutines. A synchronous driver's coroutines never
suspend, so `run_now` runs them with no event loop.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, TypeVar

from ..errors import TransactionError
from .dialect import Dialect, Row, Statement
from .guards import Mark, Unawaited, cut_short, not_yours

R = TypeVar("R")


class Driver(ABC):
    """The application's connection or session, which the library never closes."""

    is_async = False
    how_to_begin: str

    @property
    @abstractmethod
    def dialect(self) -> Dialect: ...

    @abstractmethod
    async def in_transaction(self) -> bool:
        """Whether the application has begun a transaction, and it is not one in name only."""

    @abstractmethod
    async def fetch(self, statement: Statement) -> Row:
        """The first row, which is empty if the statement gives none."""

    @abstractmethod
    def begin(self) -> AbstractAsyncContextManager[object]:
        """A new transaction, which commits unless its block raises. Raises if one is open."""

    @abstractmethod
    async def guard_commit(self) -> None:
        """Makes the commit raise if a swallowed error has undone the transaction."""

    async def watch_mark(self, mark: Mark) -> None:  # noqa: B027
        """For MySQL's drivers: looks for the mark if this transaction is rolled back."""

    def refusing_commits(self) -> AbstractContextManager[object]:
        """For a driver whose `begin` would let the application commit in its block."""
        return contextlib.nullcontext()

    def unawaited(self) -> Unawaited:
        """For an asynchronous driver: the calls that its commit must not leave behind."""
        raise NotImplementedError

    def after_commit(self, callback: Callable[[], None]) -> None:  # noqa: B027
        """Calls back if the driver tells of commits. Nothing may depend on it."""

    @contextlib.asynccontextmanager
    async def own(self) -> AsyncIterator[list[Statement]]:
        """A transaction for the application's code, which commits whole or raises.

        It gives a list for the statements that must run last, and only if the transaction is whole.
        """
        has_returned = False
        last: list[Statement] = []
        async with self.begin():
            await self.require_transaction("Onceward's work")
            await self.guard_commit()
            if bracket := self.dialect.bracket:
                await self.fetch(bracket[0])
            with self.refusing_commits():
                yield last
            has_returned = True
            if not await self.in_transaction():
                raise not_yours()
            if bracket:
                try:
                    await self.fetch(bracket[1])
                except Exception as error:
                    raise cut_short() from error
            for statement in last:
                await self.fetch(statement)
        if not has_returned:
            # psycopg's block swallows its Rollback exception.
            raise not_yours()

    async def read(self, function: str, /, **arguments: object) -> Any:
        return (await self.fetch(self.dialect.call(function, arguments)))[0]

    async def write(self, function: str, /, **arguments: object) -> Any:
        await self.require_transaction(function)
        await self.guard_commit()
        return await self.read(function, **arguments)

    async def require_transaction(self, what: str) -> None:
        if not await self.in_transaction():
            raise TransactionError(
                f"{what} must commit together with your own writes, but no transaction is open,"
                f" or the connection is in autocommit mode. Call it inside {self.how_to_begin}."
            )


def run_now(coroutine: Coroutine[Any, Any, R]) -> R:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: R = stop.value
        return result
    coroutine.close()
    raise TypeError("A synchronous call tried to await. Use an asynchronous session for it.")


@contextlib.asynccontextmanager
async def entered(
    manager: AbstractContextManager[R] | AbstractAsyncContextManager[R],
) -> AsyncIterator[R]:
    """`async with`, for either kind of context manager."""
    if isinstance(manager, AbstractAsyncContextManager):
        async with manager as value:
            yield value
    else:
        with manager as value:
            yield value

"""Gives one coroutine both forms: a plain call on a synchronous driver, and `await` on the rest."""

import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, Protocol, TypeVar, cast, overload

from .driver import Driver, run_now
from .drivers import AsyncDatabase, SyncDatabase, driver_for

A = ParamSpec("A")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Operation(Protocol[A, R_co]):
    """Takes the application's session or connection first. Await it if that is asynchronous."""

    @overload
    def __call__(
        self, db: AsyncDatabase, /, *args: A.args, **kwargs: A.kwargs
    ) -> Coroutine[Any, Any, R_co]: ...

    @overload
    def __call__(self, db: SyncDatabase, /, *args: A.args, **kwargs: A.kwargs) -> R_co: ...


class Method(Protocol[A, R_co]):
    def __get__(self, instance: object, owner: type, /) -> Operation[A, R_co]: ...


def operation(logic: Callable[Concatenate[Any, Driver, A], Coroutine[Any, Any, R]]) -> Method[A, R]:
    @functools.wraps(logic)
    def method(self: object, db: object, /, *args: A.args, **kwargs: A.kwargs) -> object:
        driver = driver_for(db)
        return perform(driver, logic.__name__, logic(self, driver, *args, **kwargs))

    return cast(Method[A, R], method)


def perform(driver: Driver, name: str, logic: Coroutine[Any, Any, R]) -> R | Coroutine[Any, Any, R]:
    return _Pending(driver, name, logic) if driver.is_async else run_now(logic)


class _Pending(Coroutine[Any, Any, R], Generic[R]):
    """A coroutine that cannot be forgotten: it has no truth value, and it stops the commit."""

    def __init__(self, driver: Driver, name: str, logic: Coroutine[Any, Any, R]) -> None:
        self._name = name
        self._logic = logic
        self._unawaited: list[str] = driver.unawaited()
        self._unawaited.append(name)

    def __bool__(self) -> NoReturn:
        self.close()
        raise TypeError(f"{self._name} needs `await`, because its session is asynchronous.")

    def __await__(self) -> Generator[Any, None, R]:
        return self._taken().__await__()

    def send(self, value: Any, /) -> Any:
        return self._taken().send(value)

    def throw(self, *error: Any) -> Any:
        return self._taken().throw(*error)

    def close(self) -> None:
        self._taken().close()

    def _taken(self) -> Coroutine[Any, Any, R]:
        if self._name in self._unawaited:
            self._unawaited.remove(self._name)
        self._unawaited = []
        return self._logic

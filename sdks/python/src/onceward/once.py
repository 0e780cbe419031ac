"""Runs a function once for each event, in a transaction that the library owns."""

import functools
import inspect
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from . import exact_json, inbox, telemetry, values
from .db.driver import Driver, run_now
from .db.drivers import driver_for
from .db.guards import Mark
from .errors import PartialCommitError, RefusedError, causes, describe
from .values import Duration, Id

A = ParamSpec("A")
D = TypeVar("D")
E = TypeVar("E")

_log = logging.getLogger("onceward")
_MAX_TRIES = 10


@dataclass(frozen=True)
class Once:
    """The decorator that `Onceward.once` gives."""

    consumer: str
    id_of: Callable[[Any], Id]
    keep_for: Duration | None

    @overload
    def __call__(
        self, function: Callable[Concatenate[D, E, A], Coroutine[Any, Any, None]]
    ) -> Callable[Concatenate[D, E, A], Coroutine[Any, Any, bool]]: ...

    @overload
    def __call__(
        self, function: Callable[Concatenate[D, E, A], None]
    ) -> Callable[Concatenate[D, E, A], bool]: ...

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function.__name__} is a generator, so calling it would do nothing.")
        is_async = inspect.iscoroutinefunction(function)

        async def deliver(db: object, event: object, /, *args: Any, **kwargs: Any) -> bool:
            driver = driver_for(db)
            if driver.is_async != is_async:
                raise TypeError(
                    f"{function.__name__} and its session must both be asynchronous, or neither."
                )

            async def work() -> None:
                result = function(db, event, *args, **kwargs)
                if inspect.isawaitable(result):
                    await result

            return await _Delivery(self, driver, event).process(work)

        def deliver_now(*args: Any, **kwargs: Any) -> bool:
            return run_now(deliver(*args, **kwargs))

        # A framework awaits what it calls only if that is a coroutine function.
        return functools.wraps(function)(deliver if is_async else deliver_now)


class _Delivery:
    def __init__(self, once: Once, db: Driver, event: object) -> None:
        self._once = once
        self._db = db
        self._event = event
        self._id: str | None = None
        self._has_run = False

    async def process(self, work: Callable[[], Coroutine[Any, Any, None]]) -> bool:
        try:
            self._id = values.event_id(self._once.id_of(self._event))
        except Exception as error:
            await self._set_aside(error)
            raise
        tries = 1
        while True:
            try:
                is_new = await self._attempt(work)
            except PartialCommitError as error:
                await self._set_aside(error)
                raise
            except Exception as error:
                dialect = self._db.dialect
                if tries < _MAX_TRIES and any(map(dialect.is_collision, causes(error))):
                    tries += 1
                    continue
                if self._has_run and not any(map(dialect.is_outage, causes(error))):
                    await self._set_aside(error)
                else:
                    self._count("unavailable")
                raise
            self._count("processed" if is_new else "duplicate")
            return is_new

    async def _attempt(self, work: Callable[[], Coroutine[Any, Any, None]]) -> bool:
        self._has_run = False
        db, consumer = self._db, self._once.consumer
        event: dict[str, object] = {"consumer": consumer, "event_id": self._id}
        mark = None
        try:
            async with db.own() as last:
                if await inbox.receive(db, consumer, self._id, self._once.keep_for):
                    if db.dialect.ddl_commits:
                        mark = Mark(db.dialect.call("confirm", event))
                        await db.watch_mark(mark)
                        await db.fetch(db.dialect.call("watch", event))
                        last.append(db.dialect.call("unwatch", event))
                    self._has_run = True
                    await work()
        except BaseException as error:
            if mark and mark.has_survived:
                message = (
                    f"The event {self._id} of {consumer} was partly committed by DDL, TRUNCATE or a"
                    " COMMIT in its function. Its later writes were rolled back, and it now counts"
                    " as a duplicate, so finish it by hand."
                )
                _log.error("%s", message)
                # A cancellation must stay one.
                if isinstance(error, Exception):
                    raise PartialCommitError(message) from error
            raise
        return self._has_run

    async def _set_aside(self, error: Exception) -> None:
        """If this fails, its exception replaces the first, which a caller might take as final."""
        refused = self._id is not None and isinstance(error, RefusedError)
        async with self._db.begin():
            is_kept = await inbox.set_aside(
                self._db,
                self._once.consumer,
                self._id,
                reason=describe(error),
                body=_body(self._event),
                headers={},
                refused=refused,
                keep_for=self._once.keep_for,
            )
        if is_kept:
            state = "refused" if refused else "rejected"
            self._count(state)
            _log.warning("%s set the event %s aside as %s", self._once.consumer, self._id, state)

    def _count(self, result: str) -> None:
        telemetry.events.add(1, {"consumer": self._once.consumer, "result": result})


def _body(event: object) -> bytes:
    if isinstance(event, bytes):
        return event
    try:
        text = event if isinstance(event, str) else exact_json.dumps(event)
    except ValueError:
        # Not its repr(), since a broker's message would show its headers.
        text = exact_json.dumps({"unserializable": type(event).__name__})
    return text.encode(errors="backslashreplace")

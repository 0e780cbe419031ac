"""Effects: enqueued in the application's transaction, and applied by a handler after the commit."""

import functools
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any, Generic, TypedDict, TypeVar, Unpack, overload

from . import telemetry, values
from .db.dialect import Json
from .db.driver import Driver
from .db.drivers import AsyncDatabase, Database, SyncDatabase, driver_for
from .db.operation import perform
from .db.same_database import SameDatabase
from .errors import ConflictError, unexpected
from .payloads import Codec
from .values import Duration, Id
from .worker.handler import Action, Handler

P = TypeVar("P")
F = TypeVar("F", bound=Callable[..., Any])


class EnqueueOptions(TypedDict, total=False):
    recipient: Id | None
    """Tells apart the effects of one type that one event makes."""
    ordering_key: Id | None
    """Effects with one ordering key are applied one at a time, in the order of their commits."""
    not_before: datetime | None


class EffectType(Generic[P]):
    """A type of effect, with payloads of the class `P`."""

    def __init__(
        self, type: str, codec: Codec[P], same: SameDatabase, wake: Callable[[Driver], None]
    ) -> None:
        self.type = type
        self.codec = codec
        self._same = same
        self._wake = wake

    @overload
    def enqueue(
        self, db: AsyncDatabase, event_id: Id, payload: P, **options: Unpack[EnqueueOptions]
    ) -> Coroutine[Any, Any, bool]: ...

    @overload
    def enqueue(
        self, db: SyncDatabase, event_id: Id, payload: P, **options: Unpack[EnqueueOptions]
    ) -> bool: ...

    def enqueue(
        self, db: Database, event_id: Id, payload: P, **options: Unpack[EnqueueOptions]
    ) -> bool | Coroutine[Any, Any, bool]:
        """Enqueues an effect, once for each type, event id and recipient.

        Returns False for a duplicate, and raises `ConflictError` if that had another payload.
        """
        driver = driver_for(db)
        return perform(driver, "enqueue", self._enqueue(driver, event_id, payload, **options))

    async def _enqueue(
        self,
        db: Driver,
        event_id: Id,
        payload: P,
        recipient: Id | None = None,
        ordering_key: Id | None = None,
        not_before: datetime | None = None,
    ) -> bool:
        await self._same.check(db)
        result = await db.write(
            "enqueue",
            type=self.type,
            event_id=values.event_id(event_id),
            payload=Json(self.codec.write(payload)),
            recipient=optional_id("recipient", recipient),
            ordering_key=optional_id("ordering key", ordering_key),
            not_before=values.instant("not_before", not_before),
            **telemetry.trace_context(),
        )
        if result == "conflict":
            raise ConflictError(
                f"The effect {self.type} of the event {event_id} was enqueued with another payload."
                " If the event makes several, give each a recipient."
            )
        if result not in ("created", "duplicate"):
            raise unexpected(result)
        self._wake(db)
        return bool(result == "created")


class Effect(EffectType[P]):
    """A type together with its handler. Calling it calls the plain function, as a test may."""

    def __init__(
        self, handler: Handler, same: SameDatabase, wake: Callable[[Driver], None]
    ) -> None:
        functools.update_wrapper(self, handler.send.function, updated=())
        super().__init__(handler.type, handler.codec, same, wake)
        self.handler = handler

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.handler.send.function(*args, **kwargs)

    def lookup(self, *, after: Duration, by_key: bool = False) -> Callable[[F], F]:
        """Decorates a function that asks the provider about an effect in doubt.

        `after` is the longest that the provider takes to show what it did. `by_key` says that the
        function asks by `attempt.key`, so that it can settle a forced resend too.
        """

        def register(function: F) -> F:
            self.handler.add_lookup(Action(function), values.duration_text("after", after), by_key)
            return function

        return register


def optional_id(what: str, value: Id | None) -> str | None:
    return None if value is None else values.account(what, value)

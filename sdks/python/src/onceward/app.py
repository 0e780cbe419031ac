"""The one object that an application makes."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, TypeVar, Unpack

from . import inbox, schema, values
from .db.driver import Driver
from .db.operation import operation
from .db.pool import Pool, plain_url
from .db.same_database import SameDatabase
from .effects import Effect, EffectType
from .ledger import Ledger
from .node.child import Child, ChildNode
from .node.remote import Node, RemoteNode
from .once import Once
from .payloads import Codec
from .requests.settings import Requests
from .requests.store import KeyStore
from .values import Duration, Id
from .worker.handler import Declaration, Handler
from .worker.worker import Worker

P = TypeVar("P")


class Onceward:
    """An application's effect types, and the way to its database and its Onceward.

    Making one connects to nothing, so it may be made at import, and before a server forks.

    `database` is the URL of the application's own database, or a function that gives it. The calls
    that take a session do not need it. With `url` and `token`, handlers work for that Onceward.
    Without them, a worker starts the bundled binary as a child process.
    """

    def __init__(
        self,
        database: str | Callable[[], str] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        child: Child | None = None,
        requests: Requests | None = None,
    ) -> None:
        if (url is None) != (token is None):
            raise ValueError("Give both url and token, or neither.")
        if not (database is None or isinstance(database, str) or callable(database)):
            raise TypeError(
                f"The database is of type {type(database).__name__}. Give its URL as text, such as"
                " engine.url.render_as_string(hide_password=False)."
            )
        requests = requests or Requests()
        self.ledger = Ledger()
        self._database = plain_url(database) if isinstance(database, str) else database
        self._remote = None if url is None or token is None else RemoteNode(url, token)
        self._child = child or Child()
        self._types: dict[str, EffectType[Any]] = {}
        self._pool = Pool(self._database_url, 1)
        # Another process's Onceward finds the database by its own config.
        self._same = SameDatabase(self._database_url if database and not self._remote else None)
        self._keys = KeyStore(self._database_url, requests)
        self._worker: Worker | None = None
        self._is_under_test = False

    @operation
    async def receive(
        self, db: Driver, consumer: str, event_id: Id, *, keep_for: Duration | None = None
    ) -> bool:
        """Marks an event in your transaction. Returns False for a duplicate: skip its work.

        A concurrent duplicate waits until the first transaction has ended. The id is remembered
        for `keep_for`, or else for ever.
        """
        return await inbox.receive(db, consumer, event_id, keep_for)

    @operation
    async def set_aside(
        self,
        db: Driver,
        consumer: str,
        event_id: Id | None,
        *,
        reason: str,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        refused: bool = False,
        keep_for: Duration | None = None,
    ) -> bool:
        """Keeps a failed event for an operator. Roll back first, and use a new transaction.

        A `refused` event is a duplicate when it comes again. Returns False, and keeps nothing, if
        another delivery has marked the event.
        """
        return await inbox.set_aside(
            db,
            consumer,
            event_id,
            reason=reason,
            body=body,
            headers=headers or {},
            refused=refused,
            keep_for=keep_for,
        )

    def once(
        self, consumer: str, *, id: Callable[[Any], Id], keep_for: Duration | None = None
    ) -> Once:
        """Decorates `function(session, event)`, so that it runs once for each `id(event)`.

        A call begins a transaction, marks the event, runs the function and commits. It returns
        False for a duplicate. If the function fails, the event is set aside, and the call raises.
        """
        span = None if keep_for is None else values.duration("keep_for", keep_for)
        return Once(values.name("consumer", consumer), id, span)

    def effect(
        self, type: str, **declaration: Unpack[Declaration]
    ) -> Callable[[Callable[Concatenate[P, ...], object]], Effect[P]]:
        """Decorates `handler(payload, attempt)`, which applies the effects of a type.

        A return means applied. An exception means unknown, unless its class is in `refused_on` or
        `not_applied_on`. The first parameter's annotation is the class of the payloads.
        """
        name = values.name("effect type", type)

        def register(function: Callable[Concatenate[P, ...], object]) -> Effect[P]:
            effect: Effect[P] = Effect(Handler(name, function, declaration), self._same, self._wake)
            self._register(effect)
            return effect

        return register

    def effect_type(self, type: str, payload: type[P]) -> EffectType[P]:
        """A type that this application enqueues, and another service or a config applies."""
        name = values.name("effect type", type)
        effect_type: EffectType[P] = EffectType(name, Codec(name, payload), self._same, self._wake)
        self._register(effect_type)
        return effect_type

    def __getitem__(self, type: str) -> EffectType[Any]:
        """The type of this name, for code that has only the name. A misspelt one is an error."""
        if type not in self._types:
            near = difflib.get_close_matches(type, self._types, n=1)
            hint = (
                f"Did you mean {near[0]!r}?" if near else "Declare it with effect or effect_type."
            )
            raise LookupError(f"There is no effect type {type!r}. {hint}")
        return self._types[type]

    def worker(self, *, shutdown_timeout: Duration = "20s") -> Worker:
        """A worker for the handlers that have been declared. Use `with`, `async with` or `run`."""
        patience = values.duration("shutdown_timeout", shutdown_timeout).total_seconds()
        self._worker = Worker(self._node(), self._handlers(), patience, idle=self._is_under_test)
        return self._worker

    def migrate(self) -> None:
        """Brings Onceward's schema up to date with the binary. Many processes may do so at once."""
        schema.migrate(self._child.binary, self._database_url())

    def check_schema(self) -> None:
        """Raises `SchemaError` unless this library can use the schema as it is."""
        schema.check(self._pool)

    def sweep(self) -> None:
        """Removes expired event ids and request keys. Call it now and then if no node runs."""
        schema.sweep(self._pool)

    def close(self) -> None:
        """Closes the library's own idle connections. They are opened again if they are needed."""
        self._pool.close()
        self._keys.close()

    def _register(self, effect_type: EffectType[Any]) -> None:
        if self._types.setdefault(effect_type.type, effect_type) is not effect_type:
            raise ValueError(f"The effect type {effect_type.type!r} has been declared twice.")

    def _handlers(self) -> list[Handler]:
        handlers = [each.handler for each in self._types.values() if isinstance(each, Effect)]
        if not handlers:
            raise ValueError("There is no handler. Import the modules that declare them first.")
        return handlers

    def _node(self) -> Node:
        return self._remote or ChildNode(self._child, self._database_url)

    def _database_url(self) -> str:
        if self._database is None:
            raise ValueError("This needs the database's URL: Onceward(database).")
        return plain_url(self._database()) if callable(self._database) else self._database

    def _wake(self, db: Driver) -> None:
        if self._worker:
            db.after_commit(self._worker.wake)

"""Request keys for FastAPI."""

import contextlib
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request

from .app import Onceward
from .db.driver import entered
from .db.drivers import driver_for
from .requests.answers import Substitute
from .requests.asgi import SCOPE_KEY, HeldRequest, Middleware
from .requests.exchange import Work
from .requests.settings import Route

__all__ = ["idempotent", "install"]


def install(app: FastAPI, ow: Onceward) -> None:
    """Adds the middleware that holds answers back. Call it before you add any other."""
    app.add_middleware(Middleware, ow._keys)


def idempotent(
    sessions: Callable[[], Any] | None = None,
    *,
    caller: Callable[..., Any],
    required: bool = False,
    scope: str = "",
    transactional: bool = True,
) -> Callable[..., AsyncIterator[Any]]:
    """A dependency that runs a request once for each `Idempotency-Key` and caller.

    It gives the handler a session from `sessions`, whose writes commit together with the saved
    answer. That is a SQLAlchemy sessionmaker of either kind, or a function that gives a connection
    as a context manager, such as a psycopg pool's `connection`. For a handler that calls another
    service, pass `transactional=False` and no sessions.

    `caller` is a dependency that gives the id of the authenticated user.
    """
    if transactional != (sessions is not None):
        raise TypeError("Give idempotent either sessions, or transactional=False.")
    route = Route(required, scope, transactional)

    async def dependency(
        request: Request, identity: Annotated[object, Depends(caller)]
    ) -> AsyncIterator[Any]:
        held: HeldRequest | None = request.scope.get(SCOPE_KEY)
        if not held:
            raise RuntimeError("Call onceward.fastapi.install(app, ow) before the app starts.")
        # A file that the server sent by itself could not be held back.
        request.scope.get("extensions", {}).pop("http.response.pathsend", None)
        try:
            exchange = await held.admit(route, identity)
            session = await held.begin(*_transaction(sessions)) if sessions else None
        except Substitute as substitute:
            held.substitute = substitute
            # The middleware sends the substitute in place of whatever the app makes of this.
            raise HTTPException(409) from None
        exchange.has_run = True
        try:
            yield session
        except BaseException:
            exchange.threw = True
            raise

    return dependency


def _transaction(sessions: Callable[[], Any]) -> tuple[AbstractAsyncContextManager[Work], bool]:
    """A handler's transaction, not yet begun, and whether its driver is asynchronous."""
    if "sqlalchemy.orm" in sys.modules:
        from .db import sqlalchemy

        if engine := sqlalchemy.engine_of(sessions):
            return _on_session(sessions, engine), hasattr(engine, "sync_engine")
    source = sessions()
    return _on_connection(source), isinstance(source, AbstractAsyncContextManager)


@contextlib.asynccontextmanager
async def _on_connection(source: Any) -> AsyncIterator[Work]:
    async with entered(source) as connection:
        if hasattr(connection, "in_nested_transaction"):
            raise TypeError("Pass idempotent the sessionmaker itself, which no commit can escape.")
        db = driver_for(connection)
        async with db.own():
            yield Work(db, connection)


@contextlib.asynccontextmanager
async def _on_session(sessions: Callable[..., Any], engine: Any) -> AsyncIterator[Work]:
    from .db import sqlalchemy

    async with entered(engine.connect()) as connection:
        db = driver_for(connection)
        async with db.own():
            # The handler's own commit() or rollback() then ends only a savepoint.
            session = sessions(bind=connection, join_transaction_mode="create_savepoint")

            async def flush() -> None:
                if pending := session.commit():
                    await pending

            with sqlalchemy.refusing_commits(connection):
                async with entered(session):
                    yield Work(db, session, flush)

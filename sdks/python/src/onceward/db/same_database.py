"""Checks that effects are written where the application's workers look for them."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from concurrent.futures import Future

from ..errors import OncewardError
from ..threads import spawn
from .dialect import Statement
from .driver import Driver
from .pool import Pool

_log = logging.getLogger("onceward")
_WAIT_SECONDS = 5


class SameDatabase:
    """The library first meets the application's own connection when that enqueues."""

    def __init__(self, url: Callable[[], str] | None) -> None:
        self._pool = None if url is None else Pool(url, 1)

    async def check(self, db: Driver) -> None:
        """Does nothing once it has passed, or has failed to reach the URL's database."""
        if (pool := self._pool) is None:
            return
        await db.require_transaction("enqueue")
        (theirs,) = await db.fetch(Statement(db.dialect.identity))
        # On a thread, so that it blocks no event loop, and its wait has a limit.
        answer: Future[object] = Future()
        answer.set_running_or_notify_cancel()
        spawn("check", lambda: _ask(pool, answer))
        try:
            if db.is_async:
                ours = await asyncio.wait_for(asyncio.wrap_future(answer), _WAIT_SECONDS)
            else:
                ours = answer.result(_WAIT_SECONDS)
        except Exception as error:
            # The application's own transaction works, and must not depend on another connection.
            _log.warning("Cannot check that Onceward's URL names this database: %r", error)
        else:
            if ours != theirs:
                raise OncewardError(
                    "The URL in Onceward(…) names another database than the one that this session"
                    " uses, so no worker would see the effect. Give both the same database."
                )
        self._pool = None


def _ask(pool: Pool, answer: Future[object]) -> None:
    try:
        with contextlib.closing(pool):
            ((identity,),) = pool.run(Statement(pool.dialect.identity))
    except Exception as error:
        answer.set_exception(error)
    else:
        answer.set_result(identity)

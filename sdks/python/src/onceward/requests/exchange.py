"""One guarded request from start to end, whatever the web framework."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any, NamedTuple

from .. import telemetry, values
from ..db.driver import Driver
from ..errors import OncewardError, causes
from .answers import Answer, Substitute, problem
from .fingerprint import Content, fingerprint
from .settings import Route
from .store import Claim, KeyStore, unavailable

_log = logging.getLogger("onceward")

_MAX_CALLER_BYTES = 64 << 10


class Work(NamedTuple):
    """A handler's open transaction."""

    db: Driver
    given: Any = None
    """What the handler writes with."""
    flush: Callable[[], Awaitable[None]] | None = None


class _Undo(Exception):
    """Makes a context manager roll back."""


class Exchange:
    """The steps are `claim`, `begin`, the handler, `close` and `settle`.

    `claim` and `settle` block. `begin` and `close` do as the handler's driver does. Once `claim`
    has returned, the last two must run, whatever happens.
    """

    def __init__(self, store: KeyStore, route: Route) -> None:
        self.has_run = False
        self.threw = False
        self._store = store
        self._route = route
        self._claim: Claim | None = None
        self._stack = AsyncExitStack()
        self._work: Work | None = None
        self._is_open = False
        self._ending: str | None = None
        self._has_committed = False
        self._failure: Exception | None = None

    def require_key(self, key: str | None) -> None:
        if key is None and self._route.required:
            raise problem("key_missing", "This request needs a key in the idempotency-key header.")

    def claim(self, key: str, caller: object, content: Content, host: str | None) -> None:
        if caller is None or (isinstance(caller, str) and not caller.strip()):
            raise problem("caller_missing", "A request with a key needs a known caller.")
        self._claim = self._store.claim(
            self._route,
            key,
            values.identifier("caller", caller, _MAX_CALLER_BYTES),
            fingerprint(content),
            # Without the query, which may hold secrets.
            values.made_storable(f"{content.method} {content.path.decode(errors='replace')}"),
            host and values.made_storable(host),
        )

    async def begin(self, transaction: AbstractAsyncContextManager[Work]) -> Any:
        try:
            self._work = await self._stack.enter_async_context(transaction)
        except (OncewardError, TypeError, ValueError):
            raise
        except Exception as error:
            raise unavailable(error) from error
        self._is_open = True
        return self._work.given

    async def close(self, answer: Answer | None) -> None:
        """Commits the handler's work together with a 2xx or 3xx answer, and undoes any other."""
        work, is_open, self._is_open = self._work, self._is_open, False
        if not (work and is_open):
            return
        if answer is None or self.threw or answer.status >= 400:
            # If the connection is broken, the database rolls back by itself.
            with suppress(Exception):
                async with self._stack:
                    raise _Undo
            return
        try:
            async with self._stack:
                if work.flush:
                    await work.flush()
                claim = self._claim
                self._ending = await claim.complete_in(work.db, answer) if claim else "saved"
                if self._ending != "saved":
                    raise _Undo
            self._has_committed = True
        except _Undo:
            pass
        except Exception as error:
            _log.exception("The transaction of a guarded request failed")
            self._failure = error

    def settle(self, answer: Answer | None) -> None:
        """Records the end. `answer` is None if the handler gave none. May raise `Substitute`."""
        if self._has_committed:
            return
        if self._failure or self._ending:
            self._explain_failed_commit()
        elif not self._claim:
            return
        elif not self.has_run or (answer is None and self._route.transactional):
            self._claim.release()
        else:
            threw = self.threw or answer is None
            answer = answer or Answer(500, [], b"")
            ending = self._claim.complete(answer, threw)
            # If the database has not said what a failure means, it must not pass for "not run".
            has_failed = not self._route.transactional and (
                answer.status >= 500 or (threw and answer.status < 400)
            )
            if ending == "unknown" or (ending in ("lost", None) and has_failed):
                raise problem(
                    "outcome_unknown",
                    "The handler failed, and may have done its work."
                    " Do not use a new key: keep this one until the outcome has been settled.",
                )

    def _explain_failed_commit(self) -> None:
        # This does nothing if the commit went through after all, so a retry learns the truth.
        is_undone = self._claim is not None and self._claim.release()
        if self._ending == "lost":
            raise problem("in_flight", "A retry took this key over, and this attempt was undone.")
        if not (self._failure and self._work):
            return  # The answer itself says that nothing was done.
        is_outage = any(map(self._work.db.dialect.is_outage, causes(self._failure)))
        if self._ending == "saved" and not is_undone and (self._claim or is_outage):
            raise problem(
                "outcome_unknown", "The commit was not confirmed.", invites_retry=bool(self._claim)
            )
        if is_outage:
            raise unavailable(self._failure)
        raise problem("handler_failed", "The handler's transaction failed.")


def count(substitute: Substitute | None) -> None:
    telemetry.requests.add(1, {"outcome": substitute.outcome if substitute else "ran"})

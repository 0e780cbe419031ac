"""Claims request keys, renews them while their handlers run, and records how they ended."""

import logging
import os
import re
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

from .. import schema
from ..db.driver import Driver
from ..db.pool import Pool, Unreachable
from ..threads import spawn
from .answers import Answer, Substitute, problem
from .fingerprint import digest
from .settings import Requests, Route

_log = logging.getLogger("onceward")

_RENEWALS_PER_LEASE = 3
_RETRY_EVERY, _RETRY_FOR, _SWEEP_EVERY = 0.5, 3600, 30
_HEADER_NAME = re.compile(rb"[-!#$%&'*+.^_`|~\w]+")
_HEADER_VALUE = re.compile(rb"[\t -~\x80-\xff]*")


def unavailable(cause: BaseException) -> Substitute:
    """The cause is only logged, because it may name hosts that the client must not see."""
    _log.warning("The key store is unavailable: %r", cause)
    return problem("store_unavailable", "The request was not run. Retry it with the same key.")


class Claim:
    """A running request's hold on its key."""

    def __init__(self, store: "KeyStore", key: str, scope: str, caller: str) -> None:
        self.key = key
        self.holder = {
            "key": key,
            "scope": scope,
            "caller": digest("caller", caller.encode(errors="surrogatepass")),
            "token": secrets.randbits(63),
        }
        self._store = store

    async def complete_in(self, db: Driver, answer: Answer) -> str:
        """Saves an answer in the handler's transaction, which may commit only on `saved`."""
        self._store.stop_renewing(self)
        return str(await db.read("complete_request", **self.holder, **self._saved(answer)))

    def complete(self, answer: Answer, threw: bool) -> str | None:
        """For a request with no transaction, or a rolled back one. None if it is not recorded."""
        ending = self._store.end(self, "complete_request", **self._saved(answer), threw=threw)
        return None if ending is None else str(ending)

    def release(self) -> bool:
        """Whether it freed the key. It leaves a saved answer alone."""
        return bool(self._store.end(self, "release_request"))

    def _saved(self, answer: Answer) -> dict[str, Any]:
        # Without cookies, which the database would drop but might log.
        headers = [
            (name, value)
            for name, value in answer.headers
            if _HEADER_NAME.fullmatch(name)
            and _HEADER_VALUE.fullmatch(value)
            and name.lower() != b"set-cookie"
        ]
        fits = len(answer.body) <= self._store.settings.max_response
        return {"status": answer.status, "headers": headers, "body": answer.body if fits else None}


class KeyStore:
    def __init__(self, url: Callable[[], str], settings: Requests) -> None:
        self.settings = settings
        self.timing = settings.timing()
        self._url = url
        self._lease_seconds = self.timing["lease"].total_seconds()
        self._pool = Pool(url, settings.pool_size)
        self._starting = threading.Lock()
        self._pid: int | None = None
        # When each claim that is to be renewed was asked for.
        self._running: dict[Claim, float] = {}
        # No claim succeeds in an outage, so this holds only what was under way when it began.
        self._unrecorded: dict[Claim, tuple[float, str, dict[str, Any]]] = {}
        self._needs_sweep = False

    def claim(
        self,
        route: Route,
        key: str,
        caller: str,
        fingerprint: bytes,
        summary: str,
        host: str | None,
    ) -> Claim:
        """Commits the claim. Raises `Substitute` if the request must not run."""
        # A missing URL is the application's fault, and no outage.
        dialect = self._pool.dialect
        self._start_threads()
        claim = Claim(self, key, route.scope, caller)
        asked_at = time.monotonic()
        try:
            outcome, detail, status, headers, body = self._pool.call(
                "claim_request",
                **claim.holder,
                fingerprint=fingerprint,
                summary=summary,
                host=host,
                transactional=route.transactional,
                **self.timing,
            )
            # In a transaction, the fenced write at its end makes an expired lease safe.
            is_slow = time.monotonic() - asked_at > self._lease_seconds / 4
            if outcome == "run" and is_slow and not route.transactional:
                self._confirm(claim)
        except (ImportError, Substitute):
            raise
        except Exception as error:
            if not isinstance(error, Unreachable):
                self._record_later(claim, "release_request", {})
            raise unavailable(error) from error
        if outcome == "replayed":
            raise Substitute(outcome, Answer(status, dialect.read_headers(headers), bytes(body)))
        if outcome != "run":
            raise problem(outcome, detail)
        self._running[claim] = asked_at
        self._needs_sweep = True
        return claim

    def stop_renewing(self, claim: Claim) -> None:
        self._running.pop(claim, None)

    def end(self, claim: Claim, function: str, **arguments: Any) -> object:
        """None if the write failed. It is then retried in the background."""
        self.stop_renewing(claim)
        try:
            return self._pool.call(function, **claim.holder, **arguments)[0]
        except Exception as error:
            _log.warning("Cannot record the end of the request %s yet: %r", claim.key, error)
            self._record_later(claim, function, arguments)
            return None

    def close(self) -> None:
        self._pool.close()

    def _confirm(self, claim: Claim) -> None:
        """The claim was so slow that an operator may have seen its key as unknown."""
        asked_at = time.monotonic()
        try:
            is_held = self._renew(self._pool, claim)
        except Unreachable as error:
            raise TimeoutError("the claim could not be confirmed") from error
        if not is_held:
            raise problem("in_flight", "A retry took this key over while this request waited.")
        if time.monotonic() - asked_at >= self._lease_seconds:
            raise TimeoutError("the key store answered after the lease had run out")

    def _renew(self, pool: Pool, claim: Claim) -> bool:
        return bool(pool.call("renew_request", **claim.holder, lease=self.timing["lease"])[0])

    def _record_later(self, claim: Claim, function: str, arguments: dict[str, Any]) -> None:
        self._unrecorded[claim] = time.monotonic() + _RETRY_FOR, function, arguments

    def _start_threads(self) -> None:
        """Once in each process, since a fork has none of its parent's threads, or its requests."""
        if self._pid == os.getpid():
            return
        with self._starting:
            if self._pid != os.getpid():
                self._running, self._unrecorded = {}, {}
                # Apart, so that neither claims nor a backlog of retries can delay a renewal.
                spawn("request-renewals", self._renew_forever)
                spawn("request-retries", self._retry_forever)
                self._pid = os.getpid()

    def _renew_forever(self) -> None:
        pool, interval = Pool(self._url, 1), self._lease_seconds / _RENEWALS_PER_LEASE
        # A claim is renewed at the last turn that comes before its interval has passed.
        turn = min(interval / 4, 1)
        renewed: dict[Claim, float] = {}
        while True:
            time.sleep(turn)
            renewed = {c: renewed.get(c, at) for c, at in self._running.copy().items()}
            for claim, at in renewed.items():
                now = time.monotonic()
                if now - at > interval - turn and claim in self._running:
                    try:
                        self._renew(pool, claim)
                        renewed[claim] = now
                    except Exception as error:
                        _log.warning("Cannot renew the request %s: %r", claim.key, error)
            if not renewed:
                pool.close()

    def _retry_forever(self) -> None:
        pool, sweep_at = Pool(self._url, 1), time.monotonic() + _SWEEP_EVERY
        while True:
            time.sleep(_RETRY_EVERY)
            self._retry(pool)
            if self._needs_sweep and time.monotonic() > sweep_at:
                self._needs_sweep, sweep_at = False, time.monotonic() + _SWEEP_EVERY
                try:
                    schema.sweep(pool)
                except Exception as error:
                    _log.warning("Cannot remove expired keys: %r", error)
            pool.close()

    def _retry(self, pool: Pool) -> None:
        for claim, (give_up_at, function, arguments) in self._unrecorded.copy().items():
            try:
                pool.call(function, **claim.holder, **arguments)
            except Exception as error:
                is_outage = isinstance(error, Unreachable) or pool.dialect.is_outage(error)
                if is_outage and time.monotonic() < give_up_at:
                    continue
                _log.error("Gave up recording the end of the request %s: %r", claim.key, error)
            del self._unrecorded[claim]

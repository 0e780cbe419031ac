"""Renews each call from its arrival until its report has been accepted.

This has a thread of its own, so neither a blocked event loop nor busy handlers can delay it.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable

from .api import MAX_BATCH, Api
from .backoff import Backoff
from .call import Call

_RENEWALS_PER_LEASE = 3
_LEAST_TIMEOUT = 0.5


class Leases:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._backoff = Backoff("Renewing leases")
        self._lock = threading.Lock()
        self._rescheduled = threading.Condition(self._lock)
        self._emptied = threading.Condition(self._lock)
        self._held: dict[str, Callable[[], None]] = {}
        self._renew_at = math.inf
        self._interval = _LEAST_TIMEOUT
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, call: Call, on_release: Callable[[], None]) -> bool:
        """False if the call's token is already held."""
        share = call.seconds_left() / _RENEWALS_PER_LEASE
        with self._lock:
            if call.token in self._held:
                return False
            self._held[call.token] = on_release
            self._interval = max(self._interval, share)
            self._renew_by(time.monotonic() + share)
        return True

    def release(self, tokens: Iterable[str]) -> None:
        with self._lock:
            callbacks = [self._held.pop(token) for token in tokens]
            if not self._held:
                self._emptied.notify_all()
        for callback in callbacks:
            callback()

    def await_none(self, timeout: float | None) -> bool:
        with self._lock:
            return self._emptied.wait_for(lambda: not self._held, timeout)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._rescheduled.notify()

    def renew_until_closed(self) -> None:
        """Renews even what Onceward no longer holds, to show that its handler is still at work."""
        while tokens := self._await_due():
            renew_at = time.monotonic()
            try:
                # A request that hangs must leave time for another within the lease.
                timeout = max(self._interval, _LEAST_TIMEOUT)
                for start in range(0, len(tokens), MAX_BATCH):
                    lease = self._api.renew(tokens[start : start + MAX_BATCH], timeout)
                    self._interval = lease / _RENEWALS_PER_LEASE
                renew_at += self._interval
                self._backoff.succeeded()
            except Exception as error:
                self._backoff.wait_after(error)
            with self._lock:
                self._renew_by(renew_at)
        self._api.close()

    def _await_due(self) -> list[str]:
        with self._lock:
            while not self._is_closed:
                if (left := self._renew_at - time.monotonic()) > 0:
                    self._rescheduled.wait(None if left == math.inf else left)
                    continue
                self._renew_at = math.inf
                if self._held:
                    return list(self._held)
            return []

    def _renew_by(self, moment: float) -> None:
        if moment < self._renew_at:
            self._renew_at = moment
            self._rescheduled.notify()

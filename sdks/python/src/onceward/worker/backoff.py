"""Spaces out one thread's tries while they fail, and logs when that begins, changes and ends."""

import logging
import time

from ..errors import NodeError

_log = logging.getLogger("onceward")
_FIRST_SECONDS, _LAST_SECONDS = 0.01, 0.5


class Backoff:
    def __init__(self, activity: str) -> None:
        self.problem: str | None = None
        self._activity = activity
        self._seconds = _FIRST_SECONDS

    def wait_after(self, failure: Exception) -> None:
        problem = f"{self._activity} fails. {failure}"
        if problem != self.problem:
            will_pass = isinstance(failure, NodeError) and failure.is_outage
            _log.log(logging.WARNING if will_pass else logging.ERROR, "%s", problem)
        self.problem = problem
        time.sleep(self._seconds)
        self._seconds = min(2 * self._seconds, _LAST_SECONDS)

    def succeeded(self) -> None:
        if self.problem:
            _log.info("%s works again.", self._activity)
            self.problem = None
            self._seconds = _FIRST_SECONDS

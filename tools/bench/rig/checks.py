"""How a trial fails, and how it waits."""

import time
from collections.abc import Callable

WAIT_LIMIT_SECONDS = 120


class Failure(Exception):
    """The work was not done right, so its figure means nothing."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def wait_until(what: str, is_so: Callable[[], bool], every: float = 0.02) -> None:
    deadline = time.monotonic() + WAIT_LIMIT_SECONDS
    while not is_so():
        require(time.monotonic() < deadline, f"waited {WAIT_LIMIT_SECONDS} seconds until {what}")
        time.sleep(every)

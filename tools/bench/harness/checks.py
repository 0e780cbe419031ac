"""How a trial fails, and how it waits."""

from collections.abc import Callable

from rig.waiting import POLL_SECONDS, poll

WAIT_LIMIT_SECONDS = 120


class Failure(Exception):
    """A trial's work was not done correctly, so its figure must not be reported."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise Failure(message)


def wait_until(what: str, condition: Callable[[], bool], every: float = POLL_SECONDS) -> None:
    if not poll(condition, WAIT_LIMIT_SECONDS, every):
        raise Failure(f"timed out after {WAIT_LIMIT_SECONDS} seconds waiting until {what}")

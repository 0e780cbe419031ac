"""Polls a condition until it holds."""

import asyncio
import time
from collections.abc import Callable

POLL_SECONDS = 0.02


def poll(condition: Callable[[], object], limit: float, every: float = POLL_SECONDS) -> bool:
    """False if the condition still does not hold after `limit` seconds."""
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(every)
    return True


async def poll_async(condition: Callable[[], object], limit: float) -> bool:
    """As `poll`, without blocking the event loop."""
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True

"""Tells Onceward to look for new effects. All the commits during one request share the next."""

import contextlib
import threading
import time

from ..errors import NodeError
from .api import Api

# Keeps a busy application under 100 wakes a second.
_PAUSE_SECONDS = 0.01


class Waker:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._wanted = threading.Event()
        self._is_closed = False

    def wake(self) -> None:
        self._wanted.set()

    def close(self) -> None:
        self._is_closed = True
        self._wanted.set()

    def wake_until_closed(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            if self._is_closed:
                break
            # Onceward also looks by itself, every 100 ms.
            with contextlib.suppress(NodeError):
                self._api.wake()
            time.sleep(_PAUSE_SECONDS)
        self._api.close()

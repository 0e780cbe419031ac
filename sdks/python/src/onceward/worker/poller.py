"""Fetches one provider's calls, so that a provider that hangs takes only its own slots."""

import contextlib
import logging
import time
import uuid

from ..errors import NodeError
from ..node.remote import Node
from .api import Api
from .backoff import Backoff
from .call import Call
from .calls import Calls
from .handler import Handler
from .slots import Slots

_log = logging.getLogger("onceward")

# Short, so that a poll whose answer vanishes is repeated well within the default lease.
_WAIT_SECONDS = 5.0
# Long enough for Onceward to restart, and short enough not to hold up a stop during an outage.
_CLOSING_SECONDS = 3.0


class Poller:
    def __init__(self, node: Node, handlers: list[Handler], calls: Calls) -> None:
        self.api = Api(node)
        self.backoff = Backoff(f"Polling for {handlers[0].provider}")
        self._node = node
        self._handlers = {handler.type: handler for handler in handlers}
        self._calls = calls
        self._slots = Slots(min(handler.concurrency for handler in handlers))
        self._is_declared = False
        self._is_stopping = False
        # The id of the poll whose answer has not come yet. It is repeated until that comes.
        self._open_poll: str | None = None

    def declare(self) -> None:
        for handler in self._handlers.values():
            self.api.declare(handler)
        self._is_declared = True

    def poll(self, free: int, wait: float) -> list[Call]:
        """Starts the calls that one poll gives, and returns them."""
        if not self._is_declared:
            self.declare()
        self._open_poll = self._open_poll or str(uuid.uuid4())
        try:
            given = self.api.poll(self._open_poll, self._handlers, free, wait)
        except NodeError as error:
            self._is_declared &= error.status != 404
            raise
        self._open_poll = None
        for call in given:
            self._calls.start(call, self._handlers[call.attempt.type], self._slots)
        return given

    def poll_until_stopped(self) -> None:
        while free := self._slots.await_free():
            try:
                # After a failure the answer should come at once, to show that Onceward is back.
                self.poll(free, 0 if self.backoff.problem else _WAIT_SECONDS)
                self.backoff.succeeded()
            except Exception as error:
                if not self._is_stopping:
                    self.backoff.wait_after(error)
        self.api.close()
        with contextlib.closing(Api(self._node)) as api:
            self._close_poll(api)

    def stop(self) -> None:
        self._is_stopping = True
        self._slots.close()
        self.api.abort()

    def _close_poll(self, api: Api) -> None:
        """Gives back what the last poll may have claimed."""
        give_up_at = time.monotonic() + _CLOSING_SECONDS
        while self._open_poll:
            try:
                for call in api.poll(self._open_poll, self._handlers, 0, 0):
                    self._calls.give_back(call)
                self._open_poll = None
            except NodeError as error:
                if not error.is_outage or time.monotonic() > give_up_at:
                    _log.warning("If the last poll has claimed calls, they are in doubt. %s", error)
                    return
                self.backoff.wait_after(error)

"""A worker's life: start, run in the background, and stop without causing doubt."""

import asyncio
import atexit
import logging
import os
import queue
import signal
import threading
import time
from typing import Self

from ..errors import NodeError
from ..node.remote import Node
from ..threads import spawn
from .api import Api
from .calls import Calls
from .handler import Handler
from .poller import Poller
from .waker import Waker

_log = logging.getLogger("onceward")


def pollers_for(node: Node, handlers: list[Handler], calls: Calls) -> list[Poller]:
    providers = dict.fromkeys(handler.provider for handler in handlers)
    return [Poller(node, [h for h in handlers if h.provider == name], calls) for name in providers]


class Worker:
    """Runs an application's handlers in the background. `Onceward.worker` makes one.

    Under `async with`, asynchronous handlers run on the caller's event loop. Otherwise they share
    a loop of the worker's own. Every other handler runs on a thread.
    """

    def __init__(
        self, node: Node, handlers: list[Handler], shutdown_seconds: float, *, idle: bool
    ) -> None:
        self._node = node
        self._handlers = handlers
        self._shutdown_seconds = shutdown_seconds
        self._is_idle = idle
        self._waker = Waker(Api(node))
        self._lock = threading.Lock()
        self._calls: Calls | None = None
        self._pollers: list[Poller] = []
        self._polling: list[threading.Thread] = []
        # The process in which it is running. A fork gets a copy of this object, and no threads.
        self._pid: int | None = None

    def start(self) -> None:
        """Declares the types, and makes calls until `stop`.

        Raises `NodeError` if the child does not start, or Onceward refuses the token or a type.
        If a remote Onceward is away, the worker waits for it in the background.
        """
        self._start(None)

    def stop(self) -> None:
        """Takes no more calls, and waits up to `shutdown_timeout` for handlers and their reports.

        A handler that takes longer is not interrupted, and keeps its lease while the process lives.
        """
        # In a fork, closing the parent's poll would give back calls that the parent is making.
        if self._pid not in (None, os.getpid()):
            return
        with self._lock:
            if not (self._pid and self._calls):
                return
            self._pid = None
            atexit.unregister(self.stop)
            deadline = time.monotonic() + self._shutdown_seconds
            self._waker.close()
            for poller in self._pollers:
                poller.stop()
            for thread in self._polling:
                thread.join(deadline - time.monotonic())
            is_polling = any(thread.is_alive() for thread in self._polling)
            if self._calls.leases.await_none(deadline - time.monotonic()) and not is_polling:
                self._close(self._calls)
                return
            _log.warning("The worker stops with %d calls unreported", self.calls_in_flight)
            calls = self._calls
            spawn("close", lambda: self._close(calls))

    def run(self) -> None:
        """For a process that is only a worker: runs until SIGTERM or SIGINT, and then stops."""
        # A handler may run between any two steps of this thread, so it must not take a lock.
        signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        before = {
            number: signal.signal(number, lambda number, _: signals.put(number))
            for number in (signal.SIGTERM, signal.SIGINT)
        }
        try:
            with self:
                signals.get()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def wake(self) -> None:
        """After a commit that enqueued effects, starts them up to 100 ms sooner."""
        if self._pid == os.getpid():
            self._waker.wake()

    @property
    def calls_in_flight(self) -> int:
        """The calls that are running, or whose reports have not been accepted yet."""
        return len(self._calls.leases) if self._calls else 0

    @property
    def problem(self) -> str | None:
        """For a health check: why the worker is not making calls, if it is not."""
        if self._is_idle:
            return None
        if self._pid != os.getpid() or not self._calls:
            return "The worker is not running in this process."
        backoffs = [*(poller.backoff for poller in self._pollers), self._calls.reporter.backoff]
        return next((backoff.problem for backoff in backoffs if backoff.problem), None)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        try:
            await asyncio.to_thread(self._start, asyncio.get_running_loop())
        except asyncio.CancelledError:
            # The thread goes on, and would leave a worker that nobody stops.
            await asyncio.to_thread(self.stop)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.stop)

    def _start(self, loop: asyncio.AbstractEventLoop | None) -> None:
        if self._is_idle:
            return
        with self._lock:
            if self._calls:
                raise RuntimeError("A worker starts once. Make another with Onceward.worker().")
            self._node.start()
            self._calls = Calls(self._node, loop)
            self._pollers = pollers_for(self._node, self._handlers, self._calls)
            try:
                for poller in self._pollers:
                    poller.declare()
            except NodeError as error:
                if not error.is_outage:
                    self._close(self._calls)
                    raise
            self._polling = [spawn("poll", poller.poll_until_stopped) for poller in self._pollers]
            spawn("wake", self._waker.wake_until_closed)
            self._pid = os.getpid()
            atexit.register(self.stop)

    def _close(self, calls: Calls) -> None:
        for thread in self._polling:
            thread.join()
        for poller in self._pollers:
            poller.api.close()
        calls.close()
        self._node.stop()

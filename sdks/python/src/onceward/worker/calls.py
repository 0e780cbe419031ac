"""Takes each call from its arrival to its accepted report."""

import asyncio
import contextvars
import logging
from collections.abc import Callable

from ..db.driver import run_now
from ..errors import describe
from ..node.remote import Node
from ..threads import Crew, spawn
from . import runner
from .api import Api
from .call import Call
from .handler import Handler
from .leases import Leases
from .reporter import Reporter
from .results import NOT_STARTED, Result
from .slots import Slots

_log = logging.getLogger("onceward")


class Calls:
    """`loop` runs the asynchronous functions. Each other function gets a thread."""

    def __init__(self, node: Node, loop: asyncio.AbstractEventLoop | None) -> None:
        self.leases = Leases(Api(node))
        self.reporter = Reporter(Api(node), self.leases)
        self.review: Callable[[Call, Result], Result] = lambda _, result: result
        self._crew = Crew("handler")
        self._has_own_loop = loop is None
        self._loop = loop or asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        spawn("renew", self.leases.renew_until_closed)
        spawn("report", self.reporter.deliver_until_closed)
        if self._has_own_loop:
            spawn("loop", self._run_loop)

    def start(self, call: Call, handler: Handler, slots: Slots) -> None:
        if not self.leases.hold(call, slots.reported):
            return
        slots.started()

        def end(result: Result) -> None:
            slots.ended()
            self.reporter.add(call.report(self.review(call, result)))

        async def make() -> None:
            try:
                result = await runner.run(handler, call)
            except Exception as error:
                _log.exception("The call for %s is in doubt", call.attempt.key)
                result = runner.in_doubt(call, describe(error))
            end(result)

        def on_thread() -> None:
            runner.refresh_django_connections()
            contextvars.Context().run(run_now, make())
            runner.refresh_django_connections()

        def on_loop() -> None:
            task = self._loop.create_task(make())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            # The runner catches a cancellation, so this one came before the task's first step.
            task.add_done_callback(lambda _: end(NOT_STARTED) if task.cancelled() else None)

        action = runner.action_for(handler, call)
        try:
            if action and action.is_async:
                self._loop.call_soon_threadsafe(on_loop)
            else:
                self._crew.run(on_thread)
        except RuntimeError as error:
            _log.error("The call for %s cannot start: %s", call.attempt.key, error)
            end(NOT_STARTED)

    def give_back(self, call: Call) -> None:
        if self.leases.hold(call, lambda: None):
            self.reporter.add(call.report(NOT_STARTED))

    def close(self) -> None:
        """Waits for every handler. Only its renewals stop its effect from being sent again."""
        self.reporter.insists = False
        self.leases.await_none(None)
        self.leases.close()
        self.reporter.close()
        self._crew.close()
        if self._has_own_loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

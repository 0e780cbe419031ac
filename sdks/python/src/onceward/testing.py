"""Shows what an application enqueued, and runs it when a test says so, through a real Onceward."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from . import exact_json, values
from .app import Onceward
from .db.dialect import Row, Statement
from .effects import EffectType, optional_id
from .node.remote import Node
from .threads import spawn
from .values import Id
from .worker.call import Call
from .worker.calls import Calls
from .worker.poller import Poller
from .worker.results import Attempt, Outcome, Result
from .worker.worker import pollers_for

__all__ = ["Effects", "Enqueued"]

P = TypeVar("P")

_MAX_LISTED, _MAX_QUOTED, _MAX_CALLS = 100_000, 20, 10_000
_POLL_SECONDS = 0.01
# Longer than an open circuit's longest wait.
_PATIENCE_SECONDS = 60
# No real wait is half as long.
_PARKED_MILLISECONDS = 10_000 * 365 * 86_400_000


@dataclass(frozen=True)
class Enqueued(Generic[P]):
    """An effect as it was when it was read."""

    key: str
    event_id: str
    recipient: str | None
    ordering_key: str | None
    state: str
    attempts: int
    last_error: str | None
    payload: P | None
    response: Any


class Effects:
    """While it is open, the application's own `worker()` does nothing. It sees only commits."""

    def __init__(self, ow: Onceward) -> None:
        self._ow = ow
        self._node: Node | None = None
        self._queue = ow._pool.dialect.table("effect_queue")

    def __enter__(self) -> Self:
        self._ow._is_under_test = True
        return self

    def __exit__(self, *_: object) -> None:
        self._ow._is_under_test = False
        if self._node:
            self._node.stop()
        self._ow.close()

    def enqueued(self, effect: EffectType[P], event_id: Id | None = None) -> list[Enqueued[P]]:
        """The effects of a type in any state, oldest first: all, or those of one event."""
        wanted = [effect.type] if event_id is None else [effect.type, values.event_id(event_id)]
        rows = self._run(
            "SELECT e.key, event_id, nullif(recipient, ''), ordering_key, state, attempts,"
            " last_error, concat(payload), concat(response)"
            f" FROM {self._ow._pool.dialect.table('effects')} AS e WHERE type = %s"
            f"{' AND event_id = %s' * (event_id is not None)} ORDER BY id LIMIT {_MAX_LISTED}",
            *wanted,
        )
        return [_enqueued(effect, row) for row in rows]

    def assert_enqueued(
        self,
        effect: EffectType[P],
        event_id: Id,
        payload: P,
        *,
        recipient: Id | None = None,
        ordering_key: Id | None = None,
    ) -> Enqueued[P]:
        """Fails unless there is an effect with this key, payload and ordering key."""
        __tracebackhide__ = True
        expected = effect.codec.read(effect.codec.write(payload))
        for found in self.enqueued(effect, event_id):
            if found.recipient != optional_id("recipient", recipient):
                continue
            if found.payload != expected:
                raise AssertionError(f"{found.key} has {found.payload!r}, not {expected!r}")
            if found.ordering_key != optional_id("ordering key", ordering_key):
                raise AssertionError(f"{found.key} has the ordering key {found.ordering_key!r}")
            return found
        others = [found.key for found in self.enqueued(effect)[:_MAX_QUOTED]]
        raise AssertionError(f"{event_id} enqueued no such {effect.type}. There are {others}")

    def assert_not_enqueued(self, effect: EffectType[Any], event_id: Id) -> None:
        """Fails if the event has an effect of this type, with any recipient or payload."""
        __tracebackhide__ = True
        for found in self.enqueued(effect, event_id):
            raise AssertionError(f"{found.key} was enqueued with {found.payload!r}")

    def run_due(self, *, lose_answers: bool = False) -> list[Attempt]:
        """Skips every wait, and makes each effect's next call, one at a time. Returns the calls.

        A retry or a lookup takes another run. With `lose_answers`, every send ends as unknown
        after its handler has run.
        """
        return self._run_due(None, lose_answers)

    async def arun_due(self, *, lose_answers: bool = False) -> list[Attempt]:
        """The same, with asynchronous handlers on the test's event loop."""
        return await asyncio.to_thread(self._run_due, asyncio.get_running_loop(), lose_answers)

    def _run_due(self, loop: asyncio.AbstractEventLoop | None, lose_answers: bool) -> list[Attempt]:
        handlers = self._ow._handlers()
        if not self._node:
            node = self._ow._node()
            node.start()
            self._node = node
        calls = Calls(self._node, loop)
        if lose_answers:
            calls.review = _lose_answer
        pollers = pollers_for(self._node, handlers, calls)
        of_types = f"type IN ({', '.join(['%s'] * len(handlers))})", *(h.type for h in handlers)
        try:
            self._skip_waits(*of_types)
            return self._drain(pollers, calls, *of_types)
        finally:
            self._unpark()
            for poller in pollers:
                poller.api.close()
            spawn("close", calls.close)

    def _drain(self, pollers: list[Poller], calls: Calls, where: str, *types: str) -> list[Attempt]:
        made: list[Attempt] = []
        due = f"SELECT 1 FROM {self._queue} WHERE due_at <= {self._now()} AND {where} LIMIT 1"
        last_call = time.monotonic()
        while self._run(due, *types):
            for call in (call for poller in pollers for call in poller.poll(1, _POLL_SECONDS)):
                if not calls.leases.await_none(_PATIENCE_SECONDS):
                    raise AssertionError(f"The handler of {call.attempt.key} has taken a minute.")
                self._park(call.attempt)
                made.append(call.attempt)
                last_call = time.monotonic()
            if len(made) >= _MAX_CALLS:
                raise AssertionError(f"Effects are still due after {_MAX_CALLS} calls.")
            if time.monotonic() - last_call > _PATIENCE_SECONDS:
                raise AssertionError("Effects are due, but no call came. Is their provider paused?")
        return made

    def _skip_waits(self, where: str, *types: str) -> None:
        """Ages each effect by the rest of its wait. Onceward still decides what follows."""
        self._unpark()  # In case an earlier run was killed.
        ((now,),) = self._run(f"SELECT {self._now()}")
        # due_at comes last, because MySQL assigns from left to right.
        aged = (f"{at} = {at} - (due_at - {now})" for at in ("sent_at", "keyed_at", "doubt_until"))
        self._run(
            f"UPDATE {self._queue} SET {', '.join(aged)}, due_at = {now}"
            f" WHERE state <> 'sending' AND due_at > {now} AND {where}",
            *types,
        )

    def _park(self, made: Attempt) -> None:
        """Puts off the effect's next call, since a random backoff can be as short as nothing."""
        self._run(
            f"UPDATE {self._queue} SET due_at = due_at + {_PARKED_MILLISECONDS} WHERE id IN ("
            f"SELECT id FROM {self._ow._pool.dialect.table('effect_keys')}"
            " WHERE type = %s AND event_id = %s AND recipient = %s)",
            made.type,
            made.event_id,
            made.recipient or "",
        )

    def _unpark(self) -> None:
        self._run(
            f"UPDATE {self._queue} SET due_at = due_at - {_PARKED_MILLISECONDS}"
            f" WHERE due_at > {_PARKED_MILLISECONDS // 2}"
        )

    def _now(self) -> str:
        return self._ow._pool.dialect.now_ms

    def _run(self, sql: str, *parameters: object) -> list[Row]:
        return self._ow._pool.run(Statement(sql, parameters))


def _lose_answer(call: Call, result: Result) -> Result:
    return Outcome.unknown("the test lost the answer") if call.attempt.kind == "send" else result


def _enqueued(effect: EffectType[P], row: Row) -> Enqueued[P]:
    columns: list[Any] = [value.decode() if isinstance(value, bytes) else value for value in row]
    payload, response = columns[-2:]
    columns[-2] = effect.codec.read(payload) if payload else None
    columns[-1] = exact_json.loads(response) if response else None
    return Enqueued(*columns)

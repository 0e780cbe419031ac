"""Loses answers on each of the shop's links: to the provider, to Onceward and to the database."""

import random
from collections.abc import Sequence

from drill.balancer import Balancer, Trap
from drill.http_client import Endpoint
from drill.relay import Relay

from .events import Event
from .stack import Stack

LOST_COMMITS = 1 / 500


class Losses:
    """The shop must reach Onceward through `balancer`, and its database through `relay`."""

    def __init__(self, stack: Stack, node: Endpoint, chooser: random.Random) -> None:
        def is_lost(sent: bytes, reply: bytes) -> bool:
            is_commit = sent.endswith(b"COMMIT") if stack.kind == "mysql" else b"COMMIT\0" in reply
            return is_commit and chooser.random() < LOST_COMMITS

        async def choose_node() -> Endpoint:
            return node

        self._stack = stack
        self._traps: list[Trap] = []
        self.balancer = Balancer(choose_node)
        self.relay = Relay(stack.database.port, is_lost)

    async def open_links(self) -> None:
        await self.balancer.start()
        self._stack.cleanup.callback(self.balancer.stop)
        await self.relay.start()
        self._stack.cleanup.callback(self.relay.stop)

    async def begin(self, for_lookup: Sequence[Event]) -> None:
        """The provider declines the repeats of `for_lookup`, so only a lookup can settle those."""
        self.relay.is_losing_replies = True
        add_fault = self._stack.sandbox.add_fault
        for event in for_lookup:
            await add_fault("provider", "after", "drop", contains=event.id)
            await add_fault("provider", "before", "fail", contains=event.id, status=403)
        await add_fault("provider", "after", "drop", times=0, every=50)
        await add_fault("provider", "after", "fail", times=0, every=70, status=500)
        # Slow answers keep calls in flight, for the kills to interrupt.
        await add_fault("provider", "after", "delay", times=0, every=5, delay="1s")

    def lose_a_poll_and_a_report(self) -> None:
        for path, text in (("/v1/calls/poll", '"token"'), ("/v1/calls/report", "")):
            trap = Trap("answer", path, "lose", text, times=1)
            self._traps.append(self._stack.cleanup.enter_context(self.balancer.trapping(trap)))

    async def counts(self) -> dict[str, int]:
        calls = await self._stack.sandbox.read("calls")
        lost = [c for c in calls if c["result"] == "acted" and c["fault"] in ("drop", "fail")]
        return {
            "the provider's": len(lost),
            "to polls": sum(trap.caught for trap in self._traps if "poll" in trap.path),
            "to reports": sum(trap.caught for trap in self._traps if "report" in trap.path),
            "to commits": self.relay.lost_replies,
        }

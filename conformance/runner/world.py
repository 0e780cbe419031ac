"""What a scenario acts on, and the evidence that it is judged by."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from drill.balancer import Balancer, Trap
from drill.deployment import Node
from drill.errors import Mismatch, expect
from drill.sandbox import Sandbox
from rig import databases
from rig.waiting import poll_async

from .app import App

WAIT_LIMIT_SECONDS = 45
STATEMENTS: dict[str, dict[databases.Kind, str]] = {
    "balance": {
        "postgres": "SELECT onceward.balance('{account}')",
        "mysql": "CALL onceward_balance('{account}')",
    },
    "effect keys": {
        "postgres": "SELECT key FROM onceward.effects",
        "mysql": "SELECT `key` FROM onceward_effects",
    },
    "newest request key": {
        "postgres": "SELECT key FROM onceward.request_keys ORDER BY created_at DESC LIMIT 1",
        "mysql": "SELECT `key` FROM onceward_request_keys ORDER BY created_at DESC LIMIT 1",
    },
    "fingerprints": {
        "postgres": "SELECT key, encode(fingerprint, 'hex') FROM onceward.request_keys",
        "mysql": "SELECT `key`, lower(hex(fingerprint)) FROM onceward_request_keys",
    },
}


def new_id() -> str:
    """No id contains another, so the sandbox's faults and lookups can match by text."""
    return secrets.token_hex(8)


def effect(kind: str, name: str, **more: object) -> dict[str, object]:
    """A member of an event's `effects`."""
    return {"type": kind, "event_id": name, "payload": {"id": name}, **more}


async def eventually(what: str, read: Callable[[], Awaitable[object]], expected: object) -> None:
    deadline = time.monotonic() + WAIT_LIMIT_SECONDS
    while (found := await read()) != expected and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    expect(what, found, expected)


async def sprung(trap: Trap) -> None:
    if not await poll_async(lambda: trap.caught >= (trap.times or 1), WAIT_LIMIT_SECONDS):
        raise Mismatch(f"{trap.path}: only {trap.caught} of the expected {trap.side}s came")


@dataclass
class World:
    app: App
    node: Node
    balancer: Balancer
    sandbox: Sandbox
    database: str
    _counted: dict[str, int] = field(default_factory=dict)

    async def restore(self) -> None:
        """Undoes what the last scenario left, so that one failure does not cause the next."""
        await self.sandbox.clear_faults()
        for service in (self.node, self.app):
            if not service.is_ready:
                await service.stop()
                await service.start()

    async def fault(self, name: str, when: str, action: str, **more: object) -> None:
        """The provider's next call about `name` meets a fault."""
        await self.sandbox.add_fault("provider", when, action, contains=name, **more)

    async def enqueue(self, *effects: dict[str, object]) -> None:
        expect(
            "the event's acknowledgement", await self.app.deliver(new_id(), effects=effects), True
        )

    async def seen(self, resource: str, name: str) -> list[dict[str, Any]]:
        """The sandbox's `journal`, `calls` or `lookups` about `name`."""
        return [entry for entry in await self.sandbox.read(resource) if name in entry["path"]]

    async def calls(self, name: str) -> list[str]:
        """What the provider did with each call, and so one item for each start of a handler."""
        return [call["result"] for call in await self.seen("calls", name)]

    async def reached_provider(self, *names: str) -> None:
        async def have_all() -> bool:
            return all([await self.calls(name) for name in names])

        await eventually("the handlers reached the provider", have_all, True)

    async def query(self, sql: str) -> list[list[str]]:
        return await asyncio.to_thread(databases.query, self.database, sql)

    async def read(self, name: str, **values: str) -> list[list[str]]:
        """Runs one of `STATEMENTS`."""
        return await self.query(STATEMENTS[name][databases.kind_of(self.database)].format(**values))

    async def effects(self, name: str) -> list[dict[str, Any]]:
        page = await self.node.ports["admin"].json("GET", f"/v1/effects?event_id={name}")
        return list(page["items"])

    async def resting_state(self, name: str) -> str:
        """An effect's state, which is marked if anything more is scheduled for it."""
        for found in await self.effects(name):
            return f"{found['state']}{', and due' if found['due_at'] else ''}"
        return "not enqueued"

    async def expect_end(self, name: str, state: str, *, acts: int) -> None:
        # The journal explains a wrong state better than the state does, so it is judged first.
        with contextlib.suppress(Mismatch):
            await eventually("", lambda: self.resting_state(name), state)
        await self.expect_acts(name, acts)
        expect(f"the state of {name}", await self.resting_state(name), state)

    async def expect_acts(self, name: str, count: int) -> None:
        expect(f"journal entries of {name}", len(await self.seen("journal", name)), count)
        self._counted[name] = count

    async def expect_writes(self, name: str, count: int) -> None:
        rows = await self.query(f"SELECT id FROM writes WHERE id = '{name}'")
        expect(f"rows of {name}", len(rows), count)

    async def expect_nothing_later(self) -> None:
        """A duplicate may come after its scenario has ended, so the journal is counted again."""
        paths = [entry["path"] for entry in await self.sandbox.read("journal")]
        for name, count in self._counted.items():
            expect(f"journal entries of {name}", sum(name in path for path in paths), count)
        expect(
            "the node's panics and exits", (self.node.panics, self.node.unexpected_exits), (0, [])
        )

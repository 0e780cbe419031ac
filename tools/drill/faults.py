"""The faults. Each does its harm, undoes it, and says whether it was seen to strike."""

import asyncio
import contextlib
import functools
import random
import signal
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from rig.errors import RigError
from rig.spawn import START_LIMIT_SECONDS
from rig.waiting import poll_async

from .config import FREEZE_SECONDS, LATE_SECONDS, LONGEST_SAFE_FREEZE_SECONDS
from .deployment import Deployment, Node
from .errors import DrillError
from .history import Operation
from .report import say
from .sandbox import MAIL_DOMAIN
from .service import Service
from .stores import Postgres
from .workload import ACCOUNTS, Workload

STRIKE_LIMIT_SECONDS = 4.0
# What the sandbox does, as `when`, `action` and more fields.
Trouble = tuple[str, str, dict[str, object]]
LATE: dict[str, object] = {"delay": f"{round(LATE_SECONDS * 1000)}ms"}
AFTER_ACTING: list[Trouble] = [
    ("after", "drop", {}),
    ("after", "fail", {"status": 500}),
    ("after", "fail", {"status": 502}),
    ("after", "delay", LATE),
]
BEFORE_ACTING: list[Trouble] = [
    ("before", "drop", {}),
    ("before", "fail", {"status": 500}),
    ("before", "fail", {"status": 503, "retry_after": "1"}),
    ("before", "delay", LATE),
]
# A mail server that takes a mail and then says no would be lying.
OF_MAIL: list[Trouble] = [
    ("after", "drop", {}),
    ("after", "delay", LATE),
    ("before", "drop", {}),
    ("before", "fail", {"status": 451}),
]
# The sandbox's services, and the paths that tell their callers apart.
SHOP = [("shop", "/orders/")]
PROVIDERS = [("provider", "/keyed"), ("shop", "/coupons"), ("provider", "/bare/")]


class Scene(NamedTuple):
    deployment: Deployment
    workload: Workload
    random: random.Random


Fault = Callable[[Scene], Awaitable[bool]]


async def kill_node(scene: Scene) -> bool:
    return await _crash(scene.random.choice(scene.deployment.nodes))


async def freeze_node(scene: Scene) -> bool:
    node = scene.random.choice(scene.deployment.nodes)
    seconds = scene.random.uniform(*FREEZE_SECONDS)
    if not node.is_ready:
        return False
    node.send(signal.SIGSTOP)
    node.is_frozen = True
    began = time.monotonic()
    try:
        # Its clients turn to the other nodes, and so race it when it wakes.
        node.hang_up()
        await asyncio.sleep(seconds)
    finally:
        node.send(signal.SIGCONT)
        node.is_frozen = False
    if (lasted := time.monotonic() - began) > LONGEST_SAFE_FREEZE_SECONDS:
        say(f"On this busy machine a freeze took {lasted:.1f} s, which is beyond the promise.")
    return True


async def crash_store(scene: Scene) -> bool:
    assert scene.deployment.server
    return await _crash(scene.deployment.server)


async def crash_broker(scene: Scene) -> bool:
    assert scene.deployment.broker
    return await _crash(scene.deployment.broker)


async def make_read_only(scene: Scene) -> bool:
    deployment, has_struck = scene.deployment, False
    assert deployment.server
    await deployment.server.set_read_only(deployment.database, True)
    for _ in range(scene.random.randint(5, 15)):
        await asyncio.sleep(0.1)
        has_struck |= any(await asyncio.gather(*map(_is_unready, deployment.serving())))
    await deployment.server.set_read_only(deployment.database, False)
    return has_struck


async def hold_accounts(scene: Scene) -> bool:
    """As an application's long transaction does. It posts nothing in the end."""
    server, first = scene.deployment.server, scene.random.randrange(ACCOUNTS - 10)
    assert isinstance(server, Postgres)
    accounts = f"'account-' || generate_series({first}, {first + 9})"
    posts = f"SELECT onceward.post('hold', it, it, 0) FROM (SELECT {accounts} it) held"
    script = f"BEGIN; {posts}; SELECT pg_sleep(1.5); ROLLBACK"
    with contextlib.suppress(RigError):  # It may lose a deadlock.
        await server.query(scene.deployment.database, script)
        return True
    return False


async def kill_every_node(scene: Scene) -> bool:
    """What a restart of the database is to SQLite: the next to open it must recover its log."""
    return all(await asyncio.gather(*map(_crash, scene.deployment.nodes)))


async def cut_store_link(scene: Scene) -> bool:
    relay = scene.deployment.relay
    assert relay
    return await poll_async(relay.cut, STRIKE_LIMIT_SECONDS)


async def lose_commit_replies(scene: Scene) -> bool:
    relay = scene.deployment.relay
    assert relay
    before, count = relay.lost_replies, scene.random.randint(3, 10)
    relay.is_losing_replies = True
    await poll_async(lambda: relay.lost_replies >= before + count, STRIKE_LIMIT_SECONDS)
    relay.is_losing_replies = False
    return relay.lost_replies > before


async def fill_disk(scene: Scene) -> bool:
    deployment = scene.deployment
    writers: list[Service] = [deployment.server] if deployment.server else [*deployment.nodes]
    seconds = scene.random.uniform(0.1, 0.6)

    def errors() -> int:
        return sum(writer.disk_errors for writer in writers)

    before = errors()
    async with deployment.disk.full(writers):
        await poll_async(lambda: errors() > before, STRIKE_LIMIT_SECONDS)
        await asyncio.sleep(seconds)
    return errors() > before


async def cut_clients(scene: Scene) -> bool:
    node = scene.random.choice(scene.deployment.nodes)
    return await poll_async(node.hang_up, STRIKE_LIMIT_SECONDS)


async def act_then_fail(scene: Scene) -> bool:
    return await _trouble(scene, scene.random.choice(AFTER_ACTING))


async def fail_or_act_late(scene: Scene) -> bool:
    return await _trouble(scene, scene.random.choice(BEFORE_ACTING))


async def fail_at_mail(scene: Scene) -> bool:
    when, action, more = scene.random.choice(OF_MAIL)
    count = functools.partial(_strikes_waiting, scene, MAIL_DOMAIN, (when, action))
    waiting = await count()
    await scene.deployment.sandbox.add_fault("smtp", when, action, contains=MAIL_DOMAIN, **more)
    return await _has_struck(count, waiting + 1)


async def act_then_refuse(scene: Scene) -> bool:
    """The refusal of a retry must not make an effect that happened into one that failed."""
    sandbox, name = scene.deployment.sandbox, scene.workload.new_id("effect")
    await sandbox.add_fault("provider", "after", "drop", contains=name)
    await sandbox.add_fault("provider", "before", "fail", status=403, contains=name)
    await sandbox.add_fault("provider", "before", "fail", status=422, contains=name)
    operation = Operation("effect", name, "keyed", provider_refuses="the retry")
    scene.workload.in_background(scene.workload.client.perform(operation))
    return await _has_struck(lambda: _strikes_waiting(scene, name), 2)


async def _trouble(scene: Scene, trouble: Trouble) -> bool:
    when, action, more = trouble
    targets = SHOP if scene.deployment.store == "redis" else SHOP + PROVIDERS
    times = scene.random.randint(1, 4)
    count = functools.partial(_strikes_waiting, scene, "/", (when, action))
    waiting = await count()
    for service, path in targets:
        await scene.deployment.sandbox.add_fault(
            service, when, action, contains=path, times=times, **more
        )
    return await _has_struck(count, waiting + times * len(targets))


async def _has_struck(count: Callable[[], Awaitable[int]], waiting: int) -> bool:
    for _ in range(round(STRIKE_LIMIT_SECONDS / 0.1)):
        await asyncio.sleep(0.1)
        if await count() < waiting:
            return True
    return False


async def _strikes_waiting(scene: Scene, prefix: str, kind: tuple[str, str] | None = None) -> int:
    """Strikes of other kinds may be left from earlier faults, and prove nothing about this one."""
    return sum(
        fault["times"]
        for fault in await scene.deployment.sandbox.read("faults")
        if fault["contains"].startswith(prefix) and kind in (None, (fault["when"], fault["action"]))
    )


async def _is_unready(node: Node) -> bool:
    with contextlib.suppress(OSError):
        return (await node.ports["admin"].call("GET", "/readyz", timeout=0.5)).status == 503
    return False


async def _crash(service: Service) -> bool:
    if not await poll_async(lambda: service.is_ready, STRIKE_LIMIT_SECONDS):
        return False
    service.kill()
    if not await poll_async(lambda: service.is_ready, START_LIMIT_SECONDS):
        raise DrillError(f"{service.name} did not come back after a crash")
    return True


NAMES: dict[Fault, str] = {
    kill_node: "kill -9 of a node",
    kill_every_node: "kill -9 of every node",
    freeze_node: "freeze past the lease",
    crash_store: "crash of the store",
    crash_broker: "crash of the broker",
    make_read_only: "read-only spell",
    hold_accounts: "accounts held",
    fail_at_mail: "mail server fails",
    cut_store_link: "cut store connections",
    lose_commit_replies: "lost commit replies",
    fill_disk: "full disk",
    cut_clients: "cut client connections",
    act_then_fail: "receiver acts, then fails",
    fail_or_act_late: "receiver fails, or acts late",
    act_then_refuse: "provider acts, then refuses",
}


def decks(deployment: Deployment) -> list[list[Fault]]:
    """Faults of one deck take turns. Those of different decks overlap."""
    nodes: list[Fault] = [kill_node, kill_node, freeze_node, freeze_node, kill_every_node]
    store: list[Fault] = [fill_disk]
    if deployment.server:
        store += [crash_store, cut_store_link, lose_commit_replies, lose_commit_replies]
        store.append(make_read_only)
    if deployment.store == "postgres":
        store.append(hold_accounts)
    edges: list[Fault] = [cut_clients, act_then_fail, act_then_fail, fail_or_act_late]
    if deployment.store != "redis":
        edges += [act_then_refuse, fail_at_mail]
    if deployment.broker:
        edges.append(crash_broker)
    return [nodes, store, edges]

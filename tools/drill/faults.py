"""The faults. Each function causes one, undoes it, and returns whether it took effect."""

import asyncio
import contextlib
import functools
import random
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from rig.errors import RigError
from rig.spawn import START_LIMIT_SECONDS
from rig.waiting import poll_async

from .balancer import Side, Trap
from .config import FREEZE_SECONDS, LATE_SECONDS, LONGEST_SAFE_FREEZE_SECONDS
from .deployment import Deployment, Node, WorkerProcess
from .errors import DrillError
from .history import WORKER_GUARDS, Operation
from .report import say
from .sandbox import MAIL_DOMAIN
from .service import Service
from .stores import Database, Mysql
from .workload import ACCOUNTS, Workload

FAULT_LIMIT_SECONDS = 4.0
# A fault for the sandbox to inject: its `when`, its `action` and any further fields.
SandboxFault = tuple[str, str, dict[str, object]]
LATE: dict[str, object] = {"delay": f"{round(LATE_SECONDS * 1000)}ms"}
AFTER_ACTING: list[SandboxFault] = [
    ("after", "drop", {}),
    ("after", "fail", {"status": 500}),
    ("after", "fail", {"status": 502}),
    ("after", "delay", LATE),
]
BEFORE_ACTING: list[SandboxFault] = [
    ("before", "drop", {}),
    ("before", "fail", {"status": 500}),
    ("before", "fail", {"status": 503, "retry_after": "1"}),
    ("before", "delay", LATE),
]
# No error after acting: a mail server that accepts a mail and reports failure breaks SMTP.
MAIL_FAULTS: list[SandboxFault] = [
    ("after", "drop", {}),
    ("after", "delay", LATE),
    ("before", "drop", {}),
    ("before", "fail", {"status": 451}),
]
# The sandbox's services, and the paths that tell their callers apart.
SHOP = [("shop", "/orders/")]
PROVIDERS = [("provider", "/keyed"), ("shop", "/coupons"), ("provider", "/bare/")]


class FaultContext(NamedTuple):
    deployment: Deployment
    workload: Workload
    random: random.Random


Fault = Callable[[FaultContext], Awaitable[bool]]


async def kill_node(context: FaultContext) -> bool:
    return await _crash(context.random.choice(context.deployment.nodes))


async def freeze_node(context: FaultContext) -> bool:
    node = context.random.choice(context.deployment.nodes)
    seconds = context.random.uniform(*FREEZE_SECONDS)
    if not node.is_ready:
        return False
    with node.frozen():
        # The node's clients retry on the other nodes, and so race with it when it resumes.
        node.cut_connections()
        await _sleep_through_freeze(seconds)
    return True


async def kill_worker(context: FaultContext) -> bool:
    worker = await _sending_worker(context)
    return worker is not None and await _crash(worker)


async def freeze_worker(context: FaultContext) -> bool:
    seconds = context.random.uniform(*FREEZE_SECONDS)
    if not (worker := await _sending_worker(context)):
        return False
    with worker.frozen():
        await _sleep_through_freeze(seconds)
    return True


async def lose_poll_answers(context: FaultContext) -> bool:
    return await _lose(context, "answer", "/v1/calls/poll", '"token"')


async def lose_reports(context: FaultContext) -> bool:
    sides: list[Side] = ["request", "answer"]
    return await _lose(context, context.random.choice(sides), "/v1/calls/report")


async def crash_store(context: FaultContext) -> bool:
    assert context.deployment.server
    return await _crash(context.deployment.server)


async def crash_broker(context: FaultContext) -> bool:
    assert context.deployment.broker
    return await _crash(context.deployment.broker)


async def make_read_only(context: FaultContext) -> bool:
    deployment, took_effect = context.deployment, False
    assert deployment.server
    await deployment.server.set_read_only(deployment.database, True)
    until = time.monotonic() + context.random.uniform(0.5, 1.5)
    while time.monotonic() < until:
        await asyncio.sleep(0.1)
        took_effect |= any(await asyncio.gather(*map(_reports_not_ready, deployment.serving())))
    await deployment.server.set_read_only(deployment.database, False)
    return took_effect


async def lock_accounts(context: FaultContext) -> bool:
    server, first = context.deployment.server, context.random.randrange(ACCOUNTS - 10)
    assert isinstance(server, Database)
    accounts = [f"account-{number}" for number in range(first, first + 10)]
    with contextlib.suppress(RigError):  # It may lose a deadlock.
        await server.hold(context.deployment.database, accounts, seconds=1.5)
        return True
    return False


async def kill_every_node(context: FaultContext) -> bool:
    """SQLite's equivalent of a database crash: the next node to open the file recovers its log."""
    return all(await asyncio.gather(*map(_crash, context.deployment.nodes)))


async def cut_store_link(context: FaultContext) -> bool:
    relay = context.deployment.relay
    assert relay
    return await _is_relayed_node_up(context) and await poll_async(relay.cut, FAULT_LIMIT_SECONDS)


async def _is_relayed_node_up(context: FaultContext) -> bool:
    """A node exits if its store fails as it starts, so the relay's faults could keep it down."""
    return await poll_async(lambda: context.deployment.nodes[-1].is_ready, FAULT_LIMIT_SECONDS)


async def lose_commit_replies(context: FaultContext) -> bool:
    relay = context.deployment.relay
    assert relay
    if not await _is_relayed_node_up(context):
        return False
    before, count = relay.lost_replies, context.random.randint(3, 10)
    relay.is_losing_replies = True
    await poll_async(lambda: relay.lost_replies >= before + count, FAULT_LIMIT_SECONDS)
    relay.is_losing_replies = False
    return relay.lost_replies > before


async def fill_disk(context: FaultContext) -> bool:
    deployment = context.deployment
    writers: list[Service] = [deployment.server] if deployment.server else [*deployment.nodes]
    seconds = context.random.uniform(0.1, 0.6)

    def errors() -> int:
        return sum(writer.disk_errors for writer in writers)

    before = errors()
    async with deployment.disk.full(writers):
        await poll_async(lambda: errors() > before, FAULT_LIMIT_SECONDS)
        await asyncio.sleep(seconds)
    if isinstance(deployment.server, Mysql):
        # MySQL would wait for a minute before it tried its binary log again.
        await _crash(deployment.server)
    return errors() > before


async def cut_clients(context: FaultContext) -> bool:
    node = context.random.choice(context.deployment.nodes)
    return await poll_async(node.cut_connections, FAULT_LIMIT_SECONDS)


async def act_then_fail(context: FaultContext) -> bool:
    return await _inject(context, context.random.choice(AFTER_ACTING))


async def fail_or_act_late(context: FaultContext) -> bool:
    return await _inject(context, context.random.choice(BEFORE_ACTING))


async def fail_at_mail(context: FaultContext) -> bool:
    when, action, more = context.random.choice(MAIL_FAULTS)
    count = functools.partial(_pending_injections, context, MAIL_DOMAIN, (when, action))
    waiting = await count()
    await context.deployment.sandbox.add_fault("smtp", when, action, contains=MAIL_DOMAIN, **more)
    return await _was_injected(count, waiting + 1)


async def act_then_refuse(context: FaultContext) -> bool:
    """An effect that happened must not be marked failed because the provider rejects its retry."""
    sandbox, name = context.deployment.sandbox, context.workload.new_id("effect")
    await sandbox.add_fault("provider", "after", "drop", contains=name)
    await sandbox.add_fault("provider", "before", "fail", status=403, contains=name)
    await sandbox.add_fault("provider", "before", "fail", status=422, contains=name)
    operation = Operation("effect", name, "keyed", provider_refuses="the retry")
    context.workload.in_background(context.workload.client.perform(operation))
    return await _was_injected(lambda: _pending_injections(context, name), 2)


async def _sleep_through_freeze(seconds: float) -> None:
    began = time.monotonic()
    await asyncio.sleep(seconds)
    if (lasted := time.monotonic() - began) > LONGEST_SAFE_FREEZE_SECONDS:
        say(
            f"This machine is busy: a freeze took {lasted:.1f} s, longer than the guarantees cover."
        )


async def _sending_worker(context: FaultContext) -> WorkerProcess | None:
    """Returns the moment that a worker begins a send, since an idle one has nothing to lose."""
    senders: asyncio.Queue[WorkerProcess] = asyncio.Queue()
    for worker in context.deployment.workers:
        worker.on_send = senders.put_nowait
    _give_workers_work(context)
    try:
        return await asyncio.wait_for(senders.get(), FAULT_LIMIT_SECONDS)
    except TimeoutError:
        return None


def _give_workers_work(context: FaultContext) -> None:
    """The traffic alone can leave workers idle for seconds."""
    workload = context.workload
    for guard in WORKER_GUARDS:
        operation = Operation("effect", workload.new_id("effect"), guard, by_worker=True)
        workload.in_background(workload.client.perform(operation))


async def _lose(context: FaultContext, side: Side, path: str, text: str = "") -> bool:
    assert context.deployment.balancer
    trap = Trap(side, path, "lose", text, times=context.random.randint(1, 6))
    with context.deployment.balancer.trapping(trap):
        _give_workers_work(context)
        await poll_async(lambda: trap.caught == trap.times, FAULT_LIMIT_SECONDS)
    return trap.caught > 0


async def _inject(context: FaultContext, fault: SandboxFault) -> bool:
    when, action, more = fault
    targets = SHOP if context.deployment.store == "redis" else SHOP + PROVIDERS
    times = context.random.randint(1, 4)
    count = functools.partial(_pending_injections, context, "/", (when, action))
    waiting = await count()
    for service, path in targets:
        await context.deployment.sandbox.add_fault(
            service, when, action, contains=path, times=times, **more
        )
    return await _was_injected(count, waiting + times * len(targets))


async def _was_injected(count: Callable[[], Awaitable[int]], waiting: int) -> bool:
    for _ in range(round(FAULT_LIMIT_SECONDS / 0.1)):
        await asyncio.sleep(0.1)
        if await count() < waiting:
            return True
    return False


async def _pending_injections(
    context: FaultContext, prefix: str, kind: tuple[str, str] | None = None
) -> int:
    """How many more calls the sandbox will fail. `kind` leaves out what earlier faults left."""
    return sum(
        fault["times"]
        for fault in await context.deployment.sandbox.read("faults")
        if fault["contains"].startswith(prefix) and kind in (None, (fault["when"], fault["action"]))
    )


async def _reports_not_ready(node: Node) -> bool:
    with contextlib.suppress(OSError):
        return (await node.ports["admin"].call("GET", "/readyz", timeout=0.5)).status == 503
    return False


async def _crash(service: Service) -> bool:
    if not await poll_async(lambda: service.is_ready, FAULT_LIMIT_SECONDS):
        return False
    service.kill()
    if not await poll_async(lambda: service.is_ready, START_LIMIT_SECONDS):
        raise DrillError(f"{service.name} did not come back after a crash")
    return True


NAMES: dict[Fault, str] = {
    kill_node: "kill -9 of a node",
    kill_every_node: "kill -9 of every node",
    freeze_node: "freeze past the lease",
    kill_worker: "kill -9 of a worker",
    freeze_worker: "freeze of a worker",
    lose_poll_answers: "lost answers to polls",
    lose_reports: "lost reports, or their answers",
    crash_store: "crash of the store",
    crash_broker: "crash of the broker",
    make_read_only: "read-only store",
    lock_accounts: "locked accounts",
    fail_at_mail: "mail server fails",
    cut_store_link: "cut store connections",
    lose_commit_replies: "lost commit replies",
    fill_disk: "full disk",
    cut_clients: "cut client connections",
    act_then_fail: "receiver acts, then fails",
    fail_or_act_late: "receiver fails, or acts late",
    act_then_refuse: "provider acts, then refuses",
}


def groups(deployment: Deployment) -> list[list[Fault]]:
    """The faults in a group run one at a time, and the groups run concurrently."""
    nodes: list[Fault] = [kill_node, kill_node, freeze_node, freeze_node, kill_every_node]
    store: list[Fault] = [fill_disk]
    if deployment.server:
        store += [crash_store, cut_store_link, lose_commit_replies, lose_commit_replies]
        store.append(make_read_only)
    if isinstance(deployment.server, Database):
        store.append(lock_accounts)
    network: list[Fault] = [cut_clients, act_then_fail, act_then_fail, fail_or_act_late]
    if deployment.store != "redis":
        network += [act_then_refuse, fail_at_mail]
    if deployment.broker:
        network.append(crash_broker)
    workers: list[Fault] = [kill_worker, freeze_worker, lose_poll_answers, lose_reports]
    return [nodes, store, network, workers] if deployment.workers else [nodes, store, network]

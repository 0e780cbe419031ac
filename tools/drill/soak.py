"""A steady load with no faults, under which memory and the key store must level off."""

import asyncio
import dataclasses
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence

from rig.servers import redis
from rig.usage import resident_bytes
from rig.waiting import poll_async

from . import report
from .client import Client
from .config import Settings
from .deployer import Deployer
from .deployment import STORES, Deployment, Store
from .errors import DrillError
from .evidence import collect, settle
from .judge import Violation, judge
from .report import say
from .stores import Database, Redis
from .workload import EVERYTHING, ONLY_REQUESTS, Workload

OPERATIONS_A_SECOND = 50
SHORTEST_SECONDS = 60
SAMPLES = 120
ALLOWED_GROWTH = 1.10
SETTLE_LIMIT_SECONDS = 60


def _middle_and_end(samples: Sequence[int]) -> tuple[float, float]:
    third = len(samples) // 3
    return statistics.median(samples[third:-third]), statistics.median(samples[-third:])


def is_flat(samples: Sequence[int]) -> bool:
    """The first third is warm-up. The last third's median may be 10% above the middle third's."""
    middle, end = _middle_and_end(samples)
    return end <= middle * ALLOWED_GROWTH


async def run(deployer: Deployer, seconds: int, seed: int) -> bool:
    await deployer.open(*STORES)
    # The usual lease and timeout, so that a busy machine does not act as a fault.
    settings = Settings(lease=30, timeout=60, ttl=max(5, seconds / 40))
    workloads = await asyncio.gather(
        *(_deploy(deployer, store, settings, seed) for store in STORES)
    )
    say(f"{OPERATIONS_A_SECOND} operations a second on each store, with a ttl of {settings.ttl} s.")
    end = time.monotonic() + seconds
    series: dict[str, list[int]] = defaultdict(list)
    async with asyncio.TaskGroup() as traffic:
        for workload in workloads:
            traffic.create_task(
                workload.run(lambda: time.monotonic() > end, 1 / OPERATIONS_A_SECOND)
            )
        while time.monotonic() < end:
            for workload in workloads:
                for name, size in (await _sample(workload.client.deployment)).items():
                    series[name].append(size)
            await asyncio.sleep(max(1, seconds / SAMPLES))

    say(f"\n{'Medians, in KiB':<28}{'middle third':>14}{'last third':>14}")
    for name, samples in series.items():
        cells = "".join(f"{size / 1024:>14,.0f}" for size in _middle_and_end(samples))
        say(f"  {name:<26}{cells}  {'flat' if is_flat(samples) else 'GROWING'}")
    violations = [violation for workload in workloads for violation in await _judge(workload)]
    operations = sum(len(workload.client.history) for workload in workloads)
    say(f"\n{operations:,} operations: {report.summary(violations)}")
    return not violations and all(map(is_flat, series.values()))


async def _deploy(deployer: Deployer, store: Store, settings: Settings, seed: int) -> Workload:
    # Ledger entries and effects never expire, so only the Redis deployment gets them: it keeps them
    # in SQLite, apart from the key store that is measured.
    settings = dataclasses.replace(settings, only_gateway=store != "redis")
    deployment = await deployer.deploy(store, store, settings)
    await deployment.sandbox.refuse_marked_effects()
    await deployment.start()
    mix = ONLY_REQUESTS if settings.only_gateway else EVERYTHING
    return Workload(Client(deployment, seed), mix, seed, repeats_late=False)


async def _sample(deployment: Deployment) -> dict[str, int]:
    server = deployment.server
    if isinstance(server, Database):
        stored = await server.bytes_stored(deployment.database)
    elif isinstance(server, Redis):
        stored = await asyncio.to_thread(redis.used_memory, server.port)
    else:
        stored = deployment.sqlite_file.stat().st_size
    node = deployment.nodes[0]
    if node.pid is None:
        raise DrillError(f"{node.name} has exited")
    return {
        f"{deployment.name}: node's memory": resident_bytes(node.pid),
        f"{deployment.name}: key store": stored,
    }


async def _judge(workload: Workload) -> list[Violation]:
    await poll_async(lambda: not workload.retrying, SETTLE_LIMIT_SECONDS)
    await settle(workload.client, SETTLE_LIMIT_SECONDS)
    evidence = await collect(workload.client)
    evidence.keys_expire = True
    violations = judge(evidence)
    report.explain(workload.client.deployment.name, violations, evidence)
    return violations

"""The short and the long drill: traffic on three deployments at once, under a seeded schedule."""

import asyncio
import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from rig.waiting import poll_async

from . import faults, report
from .client import Client
from .config import LATE_SECONDS, Settings
from .deployer import Deployer
from .deployment import STORES, Deployment, Node, Store
from .errors import DrillError
from .evidence import collect, settle
from .judge import Violation, judge
from .report import say
from .workload import EVERYTHING, MOSTLY_REQUESTS, ONLY_REQUESTS, Mix, Workload

PROGRESS_SECONDS = 30
# After a panic the run has failed, and its clients may never be answered.
FALLEN_SETTLE_SECONDS = 15


@dataclass(frozen=True)
class Size:
    """A run goes on until it has these, and every kind of fault has struck every deployment."""

    operations: int
    faults: int
    mix: Mix
    clients: int
    # Mean seconds between faults, for each of `faults.decks`.
    pauses: tuple[float, float, float]
    # A run that has not reached its size by then has failed.
    limit: float
    settle_limit: float


SHORT = Size(1000, 30, EVERYTHING, clients=16, pauses=(0.8, 0.8, 0.8), limit=180, settle_limit=60)
LONG = Size(
    1_000_000,
    1000,
    MOSTLY_REQUESTS,
    clients=96,
    pauses=(2.5, 5.5, 2.5),
    limit=3 * 3600,
    settle_limit=600,
)


@dataclass
class Front:
    """One deployment's part of the run."""

    deployment: Deployment
    workload: Workload
    struck: Counter[str] = field(default_factory=Counter)

    def unstruck(self) -> set[str]:
        kinds = {faults.NAMES[fault] for deck in faults.decks(self.deployment) for fault in deck}
        return kinds - self.struck.keys()


class Campaign:
    def __init__(self, deployer: Deployer, size: Size, seed: int) -> None:
        self.deployer, self.size, self.seed = deployer, size, seed
        self.fronts: list[Front] = []
        self.faults_are_over = False
        self.traffic_is_over = False

    async def run(self) -> bool:
        await self.deployer.open(*STORES)
        self.fronts = await asyncio.gather(*map(self._deploy, STORES))
        say(f"A full disk is {self.fronts[0].deployment.disk.method}.")
        async with asyncio.TaskGroup() as traffic:
            for front in self.fronts:
                for _ in range(self.size.clients):
                    traffic.create_task(front.workload.run(lambda: self.traffic_is_over))
            await self._cause_faults()
            self.traffic_is_over = True
        say(f"{self._progress()}; the faults have stopped.")
        await asyncio.gather(*map(self._settle, self.fronts))
        return await self._judge()

    async def _deploy(self, store: Store) -> Front:
        nodes = 1 if store == "redis" else 2
        settings = Settings(only_gateway=store == "redis", has_broker=store != "redis")
        deployment = await self.deployer.deploy(store, store, settings, nodes=nodes, relayed=True)
        await deployment.sandbox.refuse_marked_effects()
        await deployment.sandbox.slow_some_lock_holders()
        await deployment.start()
        for service in filter(None, [deployment.server, deployment.broker, *deployment.nodes]):
            service.keep_alive()
        mix = ONLY_REQUESTS if settings.only_gateway else self.size.mix
        return Front(deployment, Workload(Client(deployment, self.seed), mix, self.seed))

    async def _cause_faults(self) -> None:
        deadline = time.monotonic() + self.size.limit
        async with asyncio.TaskGroup() as schedule:
            for front in self.fronts:
                for number, deck in enumerate(faults.decks(front.deployment)):
                    schedule.create_task(self._deal(front, number, deck))
            while not await poll_async(self._may_stop, PROGRESS_SECONDS):
                say(self._progress())
                if time.monotonic() > deadline:
                    missing = {f.deployment.name: f.unstruck() for f in self.fronts if f.unstruck()}
                    raise DrillError(f"out of time, with these faults yet to strike: {missing}")
            self.faults_are_over = True

    async def _deal(self, front: Front, number: int, deck: list[faults.Fault]) -> None:
        name = front.deployment.name
        scene = faults.Scene(
            front.deployment, front.workload, random.Random(f"{self.seed}/{name}/{number}")
        )
        # The first round has each kind only once, so that a short run is soon complete.
        for cards in itertools.chain([list(dict.fromkeys(deck))], itertools.repeat(deck)):
            for fault in scene.random.sample(cards, len(cards)):
                # A short deck comes round no more often than a long one.
                pause = self.size.pauses[number] * (3 if len(deck) == 1 else 1)
                pause *= scene.random.uniform(0.3, 1.7)
                if await poll_async(lambda: self.faults_are_over, pause):
                    return
                began = time.time()
                has_struck = await fault(scene)
                if has_struck:
                    front.struck[faults.NAMES[fault]] += 1
                with (self.deployer.folder / "faults.log").open("a") as log:
                    span = f"{report.clock(began)} to {report.clock(time.time())}"
                    print(
                        span, name, faults.NAMES[fault], "" if has_struck else "(missed)", file=log
                    )

    def _counts(self) -> tuple[int, int]:
        operations = sum(len(front.workload.client.history) for front in self.fronts)
        return operations, sum(front.struck.total() for front in self.fronts)

    def _fallen_nodes(self) -> list[Node]:
        nodes = [node for front in self.fronts for node in front.deployment.nodes]
        return [node for node in nodes if node.unexpected_exits or node.panics]

    def _may_stop(self) -> bool:
        """When the run has reached its size, or has failed already."""
        if self._fallen_nodes():
            return True
        operations, struck = self._counts()
        if operations < self.size.operations or struck < self.size.faults:
            return False
        return not any(front.unstruck() for front in self.fronts)

    def _progress(self) -> str:
        operations, struck = self._counts()
        return f"{report.clock(time.time())[:8]} {operations:,} operations, {struck:,} faults"

    async def _settle(self, front: Front) -> None:
        await front.deployment.sandbox.clear_faults()
        await asyncio.sleep(LATE_SECONDS)
        limit = FALLEN_SETTLE_SECONDS if self._fallen_nodes() else self.size.settle_limit
        await poll_async(lambda: not front.workload.retrying, limit)
        await settle(front.workload.client, limit)

    async def _judge(self) -> bool:
        fronts = {front.deployment.name: front for front in self.fronts}
        evidence = {name: await collect(front.workload.client) for name, front in fronts.items()}
        report.table(
            "Operations", {n: report.operations(e) for n, e in evidence.items()}, total=True
        )
        report.table("Faults that struck", {n: f.struck for n, f in fronts.items()}, total=True)
        report.table("In the end", {n: report.outcomes(e) for n, e in evidence.items()})
        violations: list[Violation] = []
        for name, found in evidence.items():
            broken = judge(found)
            report.explain(name, broken, found)
            violations += broken
        fallen = self._fallen_nodes()
        for node in fallen:
            say(
                f"\nBROKEN: {node.name} panicked {node.panics} times."
                f" Its unexpected exit statuses: {node.unexpected_exits}"
            )
        say(f"\n{self._progress()}: {report.verdict(violations)}")
        return not violations and not fallen

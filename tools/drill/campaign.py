"""The short and the long drill: traffic on four deployments at once, under a seeded schedule."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from rig.waiting import poll_async

from . import faults, report
from .client import Client
from .config import LATE_SECONDS, Settings
from .deployer import Deployer
from .deployment import STORES, Deployment, Store
from .errors import DrillError
from .evidence import collect, settle
from .judge import Violation, judge
from .report import say
from .service import Service
from .workload import EVERYTHING, MOSTLY_REQUESTS, ONLY_REQUESTS, Mix, Workload

PROGRESS_SECONDS = 30
# The wait is short after a node has panicked: the run has failed, and clients may get no answer.
FAILED_SETTLE_SECONDS = 15


@dataclass(frozen=True)
class Size:
    """A run lasts until it has these counts, and each kind of fault has hit each deployment."""

    operations: int
    faults: int
    mix: Mix
    clients: int
    # Mean seconds between faults, for each of `faults.groups`.
    pauses: tuple[float, float, float, float]
    # Seconds. A run that has not reached its size by then has failed.
    limit: float
    settle_limit: float


SHORT = Size(
    1000, 30, EVERYTHING, clients=16, pauses=(0.8, 0.8, 0.8, 0.8), limit=180, settle_limit=60
)
LONG = Size(
    1_000_000,
    1000,
    MOSTLY_REQUESTS,
    clients=96,
    pauses=(2.5, 5.5, 2.5, 2.5),
    limit=3 * 3600,
    settle_limit=600,
)


@dataclass
class Target:
    """One deployment's part of the run."""

    deployment: Deployment
    workload: Workload
    fault_counts: Counter[str] = field(default_factory=Counter)

    def missing_faults(self) -> set[str]:
        kinds = {faults.NAMES[fault] for group in faults.groups(self.deployment) for fault in group}
        return kinds - self.fault_counts.keys()


class Campaign:
    def __init__(self, deployer: Deployer, size: Size, seed: int) -> None:
        self.deployer, self.size, self.seed = deployer, size, seed
        self.targets: list[Target] = []
        self.faults_are_over = False
        self.traffic_is_over = False

    async def run(self) -> bool:
        await self.deployer.open(*STORES)
        self.targets = await asyncio.gather(*map(self._deploy, STORES))
        say(f"Full disks are simulated with {self.targets[0].deployment.disk.method}.")
        async with asyncio.TaskGroup() as traffic:
            for target in self.targets:
                for _ in range(self.size.clients):
                    traffic.create_task(self._run_client(target))
            await self._cause_faults()
            self.traffic_is_over = True
        say(f"{self._progress()}; the faults have stopped.")
        await asyncio.gather(*map(self._settle, self.targets))
        return await self._judge()

    async def _deploy(self, store: Store) -> Target:
        nodes = 1 if store == "redis" else 2
        settings = (
            Settings(only_gateway=True)
            if store == "redis"
            else Settings(has_broker=True, workers=2)
        )
        deployment = await self.deployer.deploy(store, store, settings, nodes=nodes, relayed=True)
        await deployment.sandbox.refuse_marked_effects()
        await deployment.sandbox.slow_some_lock_holders()
        await deployment.start()
        services = [deployment.server, deployment.broker, *deployment.nodes, *deployment.workers]
        for service in filter(None, services):
            service.keep_alive()
        mix = ONLY_REQUESTS if settings.only_gateway else self.size.mix
        return Target(deployment, Workload(Client(deployment, self.seed), mix, self.seed))

    async def _run_client(self, target: Target) -> None:
        """A deployment that has had every kind of fault leaves the CPU to those that have not."""
        await target.workload.run(
            lambda: self.traffic_is_over,
            should_wait=lambda: not target.missing_faults() and self._is_first_round(),
        )

    def _is_first_round(self) -> bool:
        return any(target.missing_faults() for target in self.targets)

    async def _cause_faults(self) -> None:
        deadline = time.monotonic() + self.size.limit
        async with asyncio.TaskGroup() as schedule:
            for target in self.targets:
                for number, group in enumerate(faults.groups(target.deployment)):
                    schedule.create_task(self._run_group(target, number, group))
            while not await poll_async(self._may_stop, PROGRESS_SECONDS):
                say(self._progress())
                if time.monotonic() > deadline:
                    missing = {
                        t.deployment.name: t.missing_faults()
                        for t in self.targets
                        if t.missing_faults()
                    }
                    raise DrillError(
                        f"out of time, and these faults have not taken effect yet: {missing}"
                    )
            self.faults_are_over = True

    async def _run_group(self, target: Target, number: int, group: list[faults.Fault]) -> None:
        name = target.deployment.name
        context = faults.FaultContext(
            target.deployment, target.workload, random.Random(f"{self.seed}/{name}/{number}")
        )
        while not self.faults_are_over:
            kinds = self._next_round(target, group)
            if not kinds:
                await asyncio.sleep(self.size.pauses[number])
            for fault in context.random.sample(kinds, len(kinds)):
                # A group of one fault pauses longer, or that fault would dominate the run.
                pause = self.size.pauses[number] * (3 if len(group) == 1 else 1)
                pause *= context.random.uniform(0.3, 1.7)
                if await poll_async(lambda: self.faults_are_over, pause):
                    return
                began = time.time()
                took_effect = await fault(context)
                if took_effect:
                    target.fault_counts[faults.NAMES[fault]] += 1
                with (self.deployer.folder / "faults.log").open("a") as log:
                    span = f"{report.clock(began)} to {report.clock(time.time())}"
                    print(
                        span,
                        name,
                        faults.NAMES[fault],
                        "" if took_effect else "(no effect)",
                        file=log,
                    )

    def _next_round(self, target: Target, group: list[faults.Fault]) -> list[faults.Fault]:
        """Each kind takes effect once before any is repeated, so a short run covers them all soon.

        A store that is crashed again and again would leave the other faults no work to hit.
        """
        if not self._is_first_round():
            return group
        missing = target.missing_faults()
        return [fault for fault in dict.fromkeys(group) if faults.NAMES[fault] in missing]

    def _counts(self) -> tuple[int, int]:
        operations = sum(len(target.workload.client.history) for target in self.targets)
        return operations, sum(target.fault_counts.total() for target in self.targets)

    def _failed_processes(self) -> list[Service]:
        """A worker exits if a node refuses one of its requests."""
        processes = [p for t in self.targets for p in (*t.deployment.nodes, *t.deployment.workers)]
        return [process for process in processes if process.unexpected_exits or process.panics]

    def _may_stop(self) -> bool:
        """True once the run has reached its size, or has already failed."""
        if self._failed_processes():
            return True
        operations, fault_count = self._counts()
        if operations < self.size.operations or fault_count < self.size.faults:
            return False
        return not self._is_first_round()

    def _progress(self) -> str:
        operations, fault_count = self._counts()
        return f"{report.clock(time.time())[:8]} {operations:,} operations, {fault_count:,} faults"

    async def _settle(self, target: Target) -> None:
        await target.deployment.sandbox.clear_faults()
        await asyncio.sleep(LATE_SECONDS)
        limit = FAILED_SETTLE_SECONDS if self._failed_processes() else self.size.settle_limit
        await poll_async(lambda: not target.workload.retrying, limit)
        await settle(target.workload.client, limit)

    async def _judge(self) -> bool:
        targets = {target.deployment.name: target for target in self.targets}
        evidence = {name: await collect(target.workload.client) for name, target in targets.items()}
        report.table(
            "Operations", {n: report.operations(e) for n, e in evidence.items()}, total=True
        )
        report.table(
            "Faults that took effect", {n: t.fault_counts for n, t in targets.items()}, total=True
        )
        report.table("Outcomes", {n: report.outcomes(e) for n, e in evidence.items()})
        violations: list[Violation] = []
        for name, found in evidence.items():
            broken = judge(found)
            report.explain(name, broken, found)
            violations += broken
        failed = self._failed_processes()
        for process in failed:
            say(
                f"\nBROKEN: {process.name} panicked {process.panics} times."
                f" Its unexpected exit statuses: {process.unexpected_exits}"
            )
        say(f"\n{self._progress()}: {report.summary(violations)}")
        return not violations and not failed

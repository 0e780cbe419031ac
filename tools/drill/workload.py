"""Seeded traffic: new operations, racing duplicates, retries and late repeats."""

import asyncio
import itertools
import random
from collections import deque
from collections.abc import Callable, Coroutine, Mapping
from datetime import UTC, datetime, timedelta

from .client import Client
from .history import OVERDRAFT, WORKER_GUARDS, Guard, Kind, Operation, recompute_id

Mix = Mapping[Kind, float]
EVERYTHING: Mix = {"request": 60, "event": 20, "effect": 12, "post": 7, "recompute": 1}
# A request takes about a quarter of the CPU that the other kinds do.
MOSTLY_REQUESTS: Mix = {"request": 80, "event": 12, "effect": 5, "post": 2.5, "recompute": 0.5}
ONLY_REQUESTS: Mix = {"request": 1}

GUARDS: tuple[Guard, ...] = ("keyed", "keyed", "lookup", "lookup", "bare", "mail")
ACCOUNTS = 100
LOCKS = 4
EFFECTS_PER_ORDERING_KEY = 8
# Clients pause while this many operations for each client are being retried.
RETRYING_PER_CLIENT = 10
# A late repeat picks among this many of the latest operations.
REPEAT_WINDOW = 5000


class Workload:
    def __init__(self, client: Client, mix: Mix, seed: int, *, repeats_late: bool = True) -> None:
        self.client = client
        self.retrying: set[asyncio.Task[None]] = set()
        self._kinds = list(mix)
        self._weights = list(itertools.accumulate(mix.values()))
        self._repeats_late = repeats_late
        self._random = random.Random(f"{seed}/{client.deployment.name}/workload")
        self._clients = 0
        self._serials = itertools.count(1)
        # Ordering keys whose last effect has been acknowledged, with how many more each takes.
        self._free_keys: deque[str] = deque()
        self._uses_left: dict[str, int] = {}

    async def run(
        self,
        should_stop: Callable[[], bool],
        interval: float = 0,
        should_wait: Callable[[], bool] = lambda: False,
    ) -> None:
        """One client's loop. With an `interval`, it starts an operation that often."""
        loop = asyncio.get_running_loop()
        due = loop.time()
        self._clients += 1
        while not should_stop():
            if len(self.retrying) >= RETRYING_PER_CLIENT * self._clients or should_wait():
                await asyncio.sleep(0.05)
                continue
            await self._begin(self._random_operation())
            if self._repeats_late and self._chance(0.08):
                history = self.client.history
                back = self._random.randint(1, min(len(history), REPEAT_WINDOW))
                await self.client.call(history[-back])
            if interval:
                due += interval
                await asyncio.sleep(due - loop.time())

    def in_background(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self.retrying.add(task)
        task.add_done_callback(self.retrying.discard)

    def new_id(self, kind: Kind) -> str:
        return f"{kind}-{next(self._serials):07}"

    async def _begin(self, operation: Operation) -> None:
        self.client.history.append(operation)
        if self._chance(0.06):
            copies = (self.client.call(operation) for _ in range(self._random.randint(2, 3)))
            is_final = any(await asyncio.gather(*copies))
        else:
            is_final = await self.client.call(operation)
        if operation.follow_up or not (is_final or operation.client_gives_up):
            self.in_background(self._finish(operation, is_final))
        else:
            self._free_ordering_key(operation)

    async def _finish(self, operation: Operation, is_final: bool) -> None:
        if not is_final:
            await self.client.retry_until_final(operation)
        self._free_ordering_key(operation)
        if operation.follow_up:
            await self.client.retry_until_final(operation, operation.follow_up)

    def _random_operation(self) -> Operation:
        kind = self._random.choices(self._kinds, cum_weights=self._weights)[0]
        operation = Operation(kind, self.new_id(kind), amount=self._random.randint(1, 1000))
        if kind == "request":
            operation.guard = "lookup" if self._chance(0.7) else "bare"
            if operation.guard == "bare" and self._chance(0.2):
                operation.lock = f"door{self._random.randrange(LOCKS)}"
        elif kind != "effect":
            operation.account = f"account-{self._random.randrange(ACCOUNTS)}"
        if kind == "recompute":
            operation.run = next(self._serials)
            operation.id = recompute_id(operation.account, operation.run)
        if kind in ("event", "post") and self._chance(0.2):
            operation.amount = OVERDRAFT if self._chance(0.2) else -operation.amount
        if kind == "effect" or (kind == "event" and self._chance(0.6)):
            self._add_effect(operation)
        # A broker's ack shows neither an overdraft nor the order of handling, so only unordered
        # credits go through it.
        if kind == "event" and operation.amount > 0 and not operation.ordering_key:
            operation.through_broker = bool(self.client.deployment.broker) and self._chance(0.5)
        if kind == "post":
            self._add_lots(operation)
        if not (operation.follow_up or operation.ordering_key or kind == "recompute"):
            operation.client_gives_up = self._chance(0.05)
        return operation

    def _add_lots(self, operation: Operation) -> None:
        if self._chance(0.5):
            operation.follow_up = self._random.choice(("reverse", "refund", "transfer"))
        if operation.follow_up == "transfer":
            others = [f"account-{number}" for number in range(ACCOUNTS)]
            others.remove(operation.account)
            operation.friend = self._random.choice(others)
        if operation.amount > 0 and self._chance(0.5):
            # Expired points are not taken back, so a credit that is undone must outlast the drill.
            life = timedelta(days=1) if operation.follow_up else timedelta(seconds=1)
            operation.expires_at = (datetime.now(UTC) + life).isoformat()

    def _add_effect(self, operation: Operation) -> None:
        operation.guard = self._random.choice(GUARDS)
        if self.client.deployment.workers and operation.guard in WORKER_GUARDS:
            operation.by_worker = self._chance(0.4)
        if operation.guard != "mail" and self._chance(0.02):
            operation.provider_refuses = "always"
        if operation.kind == "effect" and self._chance(0.08):
            operation.follow_up = "cancel"
        if self._chance(0.25):
            key = self._free_keys.popleft() if self._free_keys else f"after-{operation.id}"
            self._uses_left[key] = self._uses_left.get(key, EFFECTS_PER_ORDERING_KEY) - 1
            operation.ordering_key = key

    def _free_ordering_key(self, operation: Operation) -> None:
        if self._uses_left.get(operation.ordering_key):
            self._free_keys.append(operation.ordering_key)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

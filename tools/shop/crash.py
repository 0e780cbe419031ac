"""Publishes events three times each, in waves, and kills the shop or Onceward during each wave."""

import asyncio
import json
import random
import secrets
import subprocess
from collections import Counter

from drill.http_client import Endpoint
from drill.report import say
from drill.service import Service
from rig.ports import LOOPBACK, free_port
from rig.servers import kafka
from rig.servers.onceward import serve_spec

from . import race
from .events import COPIES, Event, Wave, plan
from .judge import check, each_happened_once
from .losses import Losses
from .stack import DATABASE, MEMBER, Stack
from .waiting import until

# What each wave's kill hits. Their order is random.
KILLS = [("shop",)] * 3 + [("onceward",)] * 4 + [("shop", "onceward")]
SETTLED_BY_LOOKUP = 3
SUCCEEDED = "type = 'point' AND state = 'succeeded'"
SENDING = "state = 'sending'"
UNFINISHED = "state <> 'succeeded'"


class CrashTest:
    losses: Losses
    victims: dict[str, Service]

    def __init__(self, stack: Stack, events: int, seed: int) -> None:
        self.stack = stack
        self.seed = seed
        self.chooser = random.Random(seed)
        self.waves = plan(events, len(KILLS), self.chooser)
        self.port = free_port()
        self.published: list[Event] = []
        self.interrupted: set[tuple[str, str]] = set()
        # For each victim, the kills that were seen to interrupt its work.
        self.in_mid_flight: Counter[str] = Counter()

    async def run(self) -> bool:
        await self._start()
        await self.losses.begin(self.waves[0].new[:SETTLED_BY_LOOKUP])
        await self._publish_and_kill()
        await self._await_rest(COPIES * len(self.published))
        say(f"\n{len(self.published):,} events, each published {COPIES} times:")
        verdicts = [await each_happened_once(self.stack, self.published), await self._was_tested()]
        say(f"\n{race.RACERS} racing requests:")
        return await self._race() and all(verdicts)

    async def _start(self) -> None:
        stack, token, admin = self.stack, secrets.token_hex(16), f"{LOOPBACK}:{free_port()}"
        config = stack.folder / "onceward.toml"
        config.write_text(f"""
            database = "{stack.database.url(DATABASE)}"
            lease = "3s"

            [admin]
            listen = "{admin}"
            tokens = [{{ name = "shop", role = "worker", secret = "{token}" }}]
        """)
        self.losses = Losses(stack, Endpoint(f"http://{admin}"), random.Random(self.seed))
        await self.losses.open_links()
        properties: dict[str, object] = {
            "onceward.url": self.losses.balancer.url,
            "onceward.token": token,
            # Kafka would otherwise keep a dead consumer's partitions for 45 seconds.
            "spring.kafka.consumer.properties[session.timeout.ms]": 4000,
            "spring.kafka.consumer.heartbeat-interval": "500ms",
        }
        database_url = stack.database.url(DATABASE, self.losses.relay.port)
        shop = await stack.start_shop(self.port, database_url, properties)
        node = await stack.start(Service(serve_spec(stack.binary, config), stack.log("onceward")))
        self.victims = {"onceward": node, "shop": shop}

    async def _publish_and_kill(self) -> None:
        command = map(str, kafka.producer_command(self.stack.kafka_port, "orders"))
        with self.stack.log("producer").open("wb") as log:
            producer = await asyncio.create_subprocess_exec(
                *command, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        assert producer.stdin
        try:
            for wave, names in zip(self.waves, self.chooser.sample(KILLS, len(KILLS)), strict=True):
                self.losses.lose_a_poll_and_a_report()
                producer.stdin.writelines(event.line() for event in wave.records)
                await self._kill_during(wave, names)
        finally:
            producer.stdin.close()
            await producer.wait()

    async def _kill_during(self, wave: Wave, names: tuple[str, ...]) -> None:
        done_first = len(self.published) + int(len(wave.new) * self.chooser.uniform(0.1, 0.6))
        self.published += wave.new

        async def is_time() -> bool:
            settled = await self.stack.count("settlements")
            is_over = settled >= len(self.published)
            return is_over or (
                settled >= done_first and await self.stack.count_effects(SENDING) > 0
            )

        await until("the shop was at work on the wave", is_time, every=0.1)
        for name in names:
            self.victims[name].kill()
        await asyncio.gather(*(self.victims[name].exit_status() for name in names))

        unsettled = len(self.published) - await self.stack.count("settlements")
        unreported = await self._acted_but_unreported()
        say(
            f"Killed {' and '.join(names)} with {unsettled:,} events to settle, and"
            f" {unreported:,} points given but not yet recorded."
        )
        self.in_mid_flight.update(names if unsettled and unreported else ())

        least = await self.stack.count_effects(SUCCEEDED) + bool(unsettled)
        for name in reversed(names):
            await self.victims[name].start()

        async def has_recovered() -> bool:
            return await self.stack.count_effects(SUCCEEDED) >= least

        await until("points were given again", has_recovered, every=0.2)

    async def _acted_but_unreported(self) -> int:
        """Leaves out the calls that an earlier kill interrupted."""
        sql = f"SELECT payload, attempts FROM {self.stack.effects} WHERE {SENDING}"
        rows = await self.stack.rows(sql)
        calls = {(json.loads(payload)["memberId"], attempt) for payload, attempt in rows}
        calls -= self.interrupted
        self.interrupted |= calls
        journal = await self.stack.sandbox.read("journal")
        given = {json.loads(entry["body"])["memberId"] for entry in journal}
        return sum(member in given for member, _ in calls)

    async def _was_tested(self) -> bool:
        """A run in which the faults missed proves nothing."""
        verdicts = []
        for name, victim in self.victims.items():
            hits, kills = self.in_mid_flight[name], sum(name in names for names in KILLS)
            claim = f"{hits} of {kills} kills of {name} interrupted both events and calls"
            verdicts.append(check(2 * hits >= kills, claim))
            crashed = victim.panics or set(victim.unexpected_exits)
            verdicts.append(check(not crashed, f"{name} never stopped by itself"))
        lost = await self.losses.counts()
        listed = ", ".join(f"{count:,} {kind}" for kind, count in lost.items())
        verdicts.append(check(all(lost.values()), f"answers were lost: {listed}"))
        lookups = len(await self.stack.sandbox.read("lookups"))
        verdicts.append(check(lookups >= SETTLED_BY_LOOKUP, f"{lookups} lookups were needed"))
        return all(verdicts)

    async def _race(self) -> bool:
        self.losses.relay.is_losing_replies = False
        answers = await asyncio.to_thread(race.race, self.port)
        orders = await self.stack.rows("SELECT id FROM orders")
        statuses = Counter(status for status, _ in answers)
        named = {json.loads(body)["id"] for status, body in answers if status == 201}
        is_one = len(orders) == 1 and named == set(orders[0]) and statuses.keys() <= {201, 409}
        if not check(is_one, f"orders made: {len(orders)}; answers by status: {dict(statuses)}"):
            return False
        await self._await_rest(COPIES * len(self.published) + 1)
        paid = Event(orders[0][0], MEMBER, race.AMOUNT)
        return await each_happened_once(self.stack, [*self.published, paid])

    async def _await_rest(self, records: int) -> None:
        """Waits until every record has been read and every effect has succeeded."""

        async def is_read() -> bool:
            read, held = await asyncio.to_thread(kafka.offsets, self.stack.kafka_port, "shop")
            return read == held >= records

        async def has_succeeded() -> bool:
            return await self.stack.count_effects(UNFINISHED) == 0

        await until(f"the shop read {records:,} records", is_read, every=2)
        await until("every effect succeeded", has_succeeded, every=0.5)

"""Negative controls. Each story is run twice: the judge must pass it, and fail it with no guard."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from . import forgeries, report
from .client import Client
from .config import Settings
from .deployer import Deployer
from .deployment import Store
from .evidence import collect, settle
from .history import Call, Evidence, Guard, Kind, Operation
from .judge import Rule, judge
from .report import say
from .stores import Redis

SOUND = Settings(lease=2, timeout=1.5, settle=4)
LATE_SECONDS = 3.5
AT_ONCE = 3
SETTLE_LIMIT_SECONDS = 60

# The second argument is whether to leave the guard in.
Story = Callable[[Client, bool], Awaitable[None]]


class Control(NamedTuple):
    name: str
    breaks: Rule
    story: Story
    unsound: Settings = SOUND
    store: Store = "sqlite"


def troubled(kind: Kind, guard: Guard, when: str, action: str, **more: object) -> Story:
    """One operation, whose first call to the receiver meets a fault."""

    async def story(client: Client, _is_sound: bool) -> None:
        service = "shop" if kind == "request" or guard == "lookup" else "provider"
        await client.deployment.sandbox.add_fault(service, when, action, **more)
        operation = Operation(kind, "the-one", guard)
        await client.perform(operation)
        await client.insist(operation)
        if when == "before" and action == "delay":
            await asyncio.sleep(LATE_SECONDS)

    return story


def lying(when: str, status: int) -> Story:
    async def story(client: Client, is_sound: bool) -> None:
        if not is_sound:
            await client.deployment.sandbox.add_fault("provider", when, "fail", status=status)
        await client.perform(Operation("effect", "the-one", "bare", provider_refuses="the retry"))

    return story


async def bypass_gateway(client: Client, is_sound: bool) -> None:
    operation = Operation("request", "the-one", "bare")
    await client.perform(operation)
    if is_sound:
        await client.insist(operation)
    else:
        charge = await client.deployment.sandbox.shop.json("POST", "/orders", {"id": operation.id})
        operation.calls.append(Call(time.time(), "the shop", "send", 201, charge["id"]))


async def redis_forgets(client: Client, is_sound: bool) -> None:
    operation, deployment = Operation("request", "the-one", "bare"), client.deployment
    await client.perform(operation)
    assert isinstance(deployment.server, Redis)
    if not is_sound:
        await deployment.server.query(deployment.number, "FLUSHDB")
    await client.insist(operation)


async def database_forgets(client: Client, is_sound: bool) -> None:
    deployment = client.deployment
    await client.perform(Operation("event", "the-one", account="the-account", amount=5))
    await deployment.nodes[0].stop()
    if not is_sound:
        for file in deployment.disk.folder.glob(f"{deployment.sqlite_file.name}*"):
            file.unlink()
    await deployment.start()


CONTROLS = [
    Control("a retry bypasses the gateway", Rule.ONCE, bypass_gateway),
    Control("Redis forgets its keys", Rule.ONCE, redis_forgets, store="redis"),
    Control("the database forgets a commit", Rule.KEPT, database_forgets),
    Control(
        "a provider with no keys is declared as keyed",
        Rule.ONCE,
        troubled("effect", "keyed", "after", "drop"),
        dataclasses.replace(SOUND, keyed_path="/bare/keyed"),
    ),
    Control(
        "key_ttl is longer than the provider's memory",
        Rule.ONCE,
        troubled("effect", "keyed", "after", "fail", status=500, retry_after="1"),
        dataclasses.replace(SOUND, provider_memory="200ms"),
    ),
    Control(
        "an effect has on_unknown = repeat",
        Rule.ONCE,
        troubled("effect", "bare", "after", "drop"),
        dataclasses.replace(SOUND, on_unknown="repeat"),
    ),
    Control(
        "a route has on_unknown = repeat",
        Rule.ONCE,
        troubled("request", "bare", "after", "drop"),
        dataclasses.replace(SOUND, on_unknown="repeat"),
    ),
    Control(
        "a lookup is believed too soon",
        Rule.ONCE,
        troubled("effect", "lookup", "before", "delay", delay=f"{round(LATE_SECONDS * 1000)}ms"),
        dataclasses.replace(SOUND, timeout=0.5, settle=0.01),
    ),
    Control("a provider acts and says that it refused", Rule.TRUE, lying("after", 422)),
    Control("a provider does nothing and says that it acted", Rule.TRUE, lying("before", 200)),
]


async def run(deployer: Deployer) -> bool:
    await deployer.open("sqlite", "redis")
    say("\nReal runs, which must pass with the guard and fail without it:")
    turns = asyncio.Semaphore(AT_ONCE)

    async def check_in_turn(number: int, control: Control) -> bool:
        async with turns:
            return await _check(deployer, number, control)

    results = await asyncio.gather(*(check_in_turn(*pair) for pair in enumerate(CONTROLS)))
    say("\nForged evidence, which must fail:")
    client = await _client(deployer, "genuine", "sqlite", SOUND)
    await client.deployment.sandbox.refuse_marked_effects()
    await forgeries.play_genuine(client)
    results.append(forgeries.check(await _evidence(client)))
    return all(results)


async def _check(deployer: Deployer, number: int, control: Control) -> bool:
    async def play(is_sound: bool) -> Evidence:
        name = f"control-{number}-{'sound' if is_sound else 'unsound'}"
        client = await _client(
            deployer, name, control.store, SOUND if is_sound else control.unsound
        )
        async with asyncio.timeout(SETTLE_LIMIT_SECONDS):
            await control.story(client, is_sound)
        return await _evidence(client)

    sound, unsound = await asyncio.gather(play(True), play(False))
    false_alarms = judge(sound)
    report.explain(f"the sound twin of '{control.name}'", false_alarms, sound)
    return report.caught(control.name, control.breaks, judge(unsound)) and not false_alarms


async def _client(deployer: Deployer, name: str, store: Store, settings: Settings) -> Client:
    deployment = await deployer.deploy(name, store, settings)
    await deployment.start()
    return Client(deployment)


async def _evidence(client: Client) -> Evidence:
    await settle(client, SETTLE_LIMIT_SECONDS)
    evidence = await collect(client)
    await client.deployment.stop()
    return evidence

"""Crashes a node at each boundary between two steps of its work, and checks the recovery.

A debug binary aborts at the failpoint that ONCEWARD_CRASH_AT names.
"""

import asyncio
import signal

from rig.commands import run_async
from rig.errors import RigError
from rig.spawn import ProcessSpec

from . import report
from .boundary_cases import CASES, Case, Result
from .client import OPERATOR, Client
from .config import Settings
from .deployer import Deployer
from .deployment import STORES, Deployment, Store
from .errors import DrillError, Mismatch, expect
from .evidence import collect, listing, read, settle
from .history import Evidence, Operation
from .judge import judge
from .report import say
from .service import Service

# No node is frozen and no receiver is late here, so a lookup need not wait long.
SETTINGS = Settings(lease=2, timeout=3, lookup_after=0.2)
AT_ONCE = 8
CASE_LIMIT_SECONDS = 45


async def run(deployer: Deployer, only: str) -> bool:
    if b"ONCEWARD_CRASH_AT" not in deployer.binary.read_bytes():
        raise DrillError(f"{deployer.binary} has no failpoints; only a debug build has them")
    cases = {
        "-".join(filter(None, [case.boundary, case.guard, case.drop, store])): (case, store)
        for case in CASES
        for store in STORES
        if store != "redis" or case.kind == "request"
    }
    chosen = [name for name in cases if only in name]
    if not chosen:
        raise DrillError(f"no case has {only!r} in its name")
    await deployer.open(*{cases[name][1] for name in chosen})
    slots = asyncio.Semaphore(AT_ONCE)

    async def attempt(name: str) -> bool:
        async with slots:
            return await _attempt(deployer, name, *cases[name])

    results = await asyncio.gather(*map(attempt, chosen))
    say(f"\n{sum(results)} of {len(results)} crashes ended as documented.")
    return all(results)


async def _attempt(deployer: Deployer, name: str, case: Case, store: Store) -> bool:
    deployment = await deployer.deploy(name, store, SETTINGS)
    client = Client(deployment)
    operation = Operation(case.kind, "the-operation", case.guard)
    if case.kind == "event":
        operation.account, operation.amount = "the-account", 5
    evidence = Evidence(client.history)
    try:
        async with asyncio.timeout(CASE_LIMIT_SECONDS):
            acts_at_crash = await _crash_and_recover(deployer, client, case, operation)
            evidence = await collect(client)
        violations = judge(evidence)
        report.explain(name, violations, evidence)
        expect("violations", len(violations), 0)
        expect("panics", deployment.nodes[0].panics, 0)
        calls = tuple(call["result"] for call in await deployment.sandbox.read("calls"))
        lookups = len(await deployment.sandbox.read("lookups"))
        result = Result(acts_at_crash, _ending(operation, evidence), calls, lookups)
        expect("the result", result, case.expected)
    except (Mismatch, DrillError, RigError, TimeoutError) as error:
        say(
            f"FAILED  {name}: {str(error) or 'the node did not crash, or did not recover, in time'}"
        )
        for line in report.history_of(operation.id, evidence):
            say(f"          {line}")
        return False
    finally:
        await deployment.stop()
    say(f"ok      {name}: {result.ending}")
    return True


async def _crash_and_recover(
    deployer: Deployer, client: Client, case: Case, operation: Operation
) -> int:
    """Returns the number of entries that the sandbox's journal had at the crash."""
    deployment, node = client.deployment, client.deployment.nodes[0]
    if case.drop:
        service = "shop" if case.guard == "lookup" else "provider"
        await deployment.sandbox.add_fault(service, case.drop, "drop")
    crashing: Service = node
    if case.boundary == "migration.applied":
        # `serve` would crash in the throw-away database that it checks its config against.
        crashing = Service(
            ProcessSpec([deployer.binary, "migrate", "--config", node.config]), node.log
        )
    crashing.launch(ONCEWARD_CRASH_AT=case.boundary)
    sending = asyncio.create_task(client.perform(operation))
    try:
        if case.boundary == "action.applied":
            await asyncio.shield(sending)
            await settle(client, CASE_LIMIT_SECONDS)
            expect("an answer to the operator", await _resolve(deployment, operation), None)
        expect("the exit status", await crashing.exit_status(), -signal.SIGABRT)
        acts_at_crash = len(await deployment.sandbox.read("journal"))
        if case.boundary == "migration.applied":
            await _expect_schema_whole_or_absent(deployer, deployment)
        else:
            expect("calls before the crash", bool(operation.calls or node.cut_connections()), True)
        await node.start()
        await sending
    finally:
        sending.cancel()
    await settle(client, CASE_LIMIT_SECONDS)
    if case.boundary == "action.applied":
        await _expect_action_undone(deployment, operation)
    return acts_at_crash


async def _resolve(deployment: Deployment, operation: Operation) -> int | None:
    path = f"/v1/effects/{operation.guard}:{operation.id}/resolve"
    try:
        admin = deployment.nodes[0].ports["admin"]
        return (await admin.call("POST", path, {"as": "applied", **OPERATOR})).status
    except OSError:
        return None


async def _expect_action_undone(deployment: Deployment, operation: Operation) -> None:
    """Neither the action nor its audit row survived, and a second try leaves one of each."""

    async def state_and_audit() -> tuple[str, list[str]]:
        effect = await read(deployment, f"/v1/effects/{operation.guard}:{operation.id}")
        return effect["state"], [row["action"] async for row in listing(deployment, "/v1/audit")]

    expect("after the crash", await state_and_audit(), ("unknown", []))
    expect("the second try", await _resolve(deployment, operation), 200)
    expect("after the second try", await state_and_audit(), ("succeeded", ["effects.resolve"]))


async def _expect_schema_whole_or_absent(deployer: Deployer, deployment: Deployment) -> None:
    config = deployment.nodes[0].config
    no_migrate = config.with_suffix(".no_migrate.toml")
    no_migrate.write_text(f"migrate = false\n{config.read_text()}")
    try:
        await run_async([deployer.binary, "audit", "--config", no_migrate])
        has_survived = True
    except RigError as error:
        expect("an error that names the schema", "schema" in str(error), True)
        has_survived = False
    # MySQL commits each step of a migration as it goes.
    expect("that the migration survived the crash", has_survived, deployment.store == "mysql")


def _ending(operation: Operation, evidence: Evidence) -> str:
    last = operation.calls[-1]
    if operation.kind == "effect":
        return evidence.effects[operation.id].state
    if operation.kind == "request" and last.status in (200, 201):
        return "replayed" if last.was_replay else "ran"
    return last.result

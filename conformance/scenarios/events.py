"""An event's mark, rows, entries and effects commit together, and once."""

import asyncio

from drill.errors import expect

from ..runner.world import World, effect, new_id


def _entry(account: str, event_id: str, amount: int) -> dict[str, object]:
    return {"event_id": event_id, "account": account, "amount": amount}


async def _expect_balance(world: World, account: str, balance: int) -> None:
    rows = await world.read("balance", account=account)
    expect("the balance", int(rows[0][0]), balance)


async def _expect_undone(world: World, event: str, sent: str) -> None:
    await world.expect_writes(event, 0)
    expect("its effects", await world.effects(sent), [])
    await world.expect_acts(sent, 0)


async def racing_deliveries_run_once(world: World) -> None:
    event, account, sent = new_id(), new_id(), new_id()
    work = {"entries": [_entry(account, event, 7)], "effects": [effect("bare", sent)]}
    await world.fault(event, "after", "delay", delay="500ms")
    acknowledged = await asyncio.gather(*(world.app.deliver(event, **work) for _ in range(20)))
    expect("acknowledged deliveries", sum(acknowledged), 20)
    await world.expect_acts(event, 1)
    await world.expect_writes(event, 1)
    await _expect_balance(world, account, 7)
    await world.expect_end(sent, "succeeded", acts=1)


async def a_rollback_leaves_nothing(world: World) -> None:
    event, account, sent = new_id(), new_id(), new_id()
    work = {"entries": [_entry(account, event, 7)], "effects": [effect("bare", sent)]}
    await world.fault(event, "before", "fail")
    expect("the acknowledgement", await world.app.deliver(event, **work), False)
    expect("the handler's calls", await world.calls(event), ["fault"])
    await _expect_undone(world, event, sent)
    await _expect_balance(world, account, 0)

    await world.app.deliver(event, **work)
    await world.expect_writes(event, 1)
    await _expect_balance(world, account, 7)
    await world.expect_end(sent, "succeeded", acts=1)


async def a_conflicting_effect_undoes_its_event(world: World) -> None:
    first, event, sent = new_id(), new_id(), new_id()
    await world.enqueue(effect("bare", first))
    await world.enqueue(effect("bare", first))
    changed = effect("bare", first, payload={"id": first, "note": "changed"})
    await world.app.deliver(event, effects=[effect("bare", sent), changed])
    await _expect_undone(world, event, sent)
    await world.expect_end(first, "succeeded", acts=1)


async def a_conflicting_entry_undoes_its_event(world: World) -> None:
    first, event, account, sent = new_id(), new_id(), new_id(), new_id()
    await world.app.deliver(first, entries=[_entry(account, first, 7)])
    changed = _entry(account, first, 8)
    await world.app.deliver(event, entries=[changed], effects=[effect("bare", sent)])
    await _expect_undone(world, event, sent)
    await _expect_balance(world, account, 7)


async def a_refused_debit_pays_nothing_out(world: World) -> None:
    credit, debit, account, sent = new_id(), new_id(), new_id(), new_id()
    await world.app.deliver(credit, entries=[_entry(account, credit, 7)])
    overdraft = _entry(account, debit, -8)
    await world.app.deliver(debit, entries=[overdraft], effects=[effect("bare", sent)])
    await _expect_undone(world, debit, sent)
    await _expect_balance(world, account, 7)

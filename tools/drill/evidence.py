"""Waits for a deployment to finish its work, and reads its final states through the admin API."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from typing import Any

from rig.waiting import poll_async

from .client import Client
from .deployment import Deployment
from .errors import DrillError
from .history import EXPIRY, Entry, Evidence, Record, recompute_id
from .stores import Redis

READ_TRIES = 20
ANSWERED_KEYS = """
local keys = {}
for _, name in ipairs(redis.call('KEYS', 'onceward:*:r:*')) do
  local about, answer = string.match(redis.call('GET', name), '\\n([^\\n]*)\\n(.*)')
  if answer ~= '' then
    keys[#keys + 1] = cjson.decode(about).key
  end
end
return keys
"""


async def read(deployment: Deployment, path: str) -> Any:
    """Retries, because a node may still hold connections that a fault has broken."""
    for _ in range(READ_TRIES):
        with contextlib.suppress(DrillError):
            return await deployment.nodes[0].ports["admin"].json("GET", path)
        await asyncio.sleep(0.25)
    return await deployment.nodes[0].ports["admin"].json("GET", path)


async def listing(deployment: Deployment, path: str, query: str = "") -> AsyncIterator[Any]:
    after = ""
    while True:
        page = await read(deployment, f"{path}?limit=1000{query}{after}")
        for item in page["items"]:
            yield item
        if page["next"] is None:
            return
        after = f"&after={page['next']}"


async def settle(client: Client, limit: float) -> None:
    """Returns when nothing more will happen, or after `limit`. The judge reports what is left."""
    deployment = client.deployment
    if not await poll_async(lambda: deployment.serving() == deployment.nodes, limit):
        raise DrillError(f"the nodes of {deployment.name} did not come back")
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(limit):
            await asyncio.gather(_settle_requests(client), _settle_effects(deployment))


async def _settle_requests(client: Client) -> None:
    """Retries each unknown request that has a lookup, because only a retry runs the lookup."""
    deployment = client.deployment
    while (await read(deployment, "/v1/requests?state=processing&limit=1"))["items"]:
        await asyncio.sleep(0.2)
    keys = {item["key"] async for item in listing(deployment, "/v1/requests", "&state=unknown")}
    unknown = [o for o in client.history if o.id in keys and o.guard == "lookup"]
    await asyncio.gather(*map(client.retry_until_final, unknown))


async def _settle_effects(deployment: Deployment) -> None:
    while deployment.broker and await deployment.broker.unacknowledged():
        await asyncio.sleep(0.2)
    # The lists are not one snapshot, so an effect can slip between them. Two reads must agree.
    before = None
    while (now := await _blocked_effects(deployment)) is None or now != before:
        before = now
        await asyncio.sleep(0.25)


async def _blocked_effects(deployment: Deployment) -> list[str] | None:
    """The effects that wait for an operator or an earlier effect. None if any is scheduled."""
    blocked = []
    for state in ("sending", "pending", "unknown"):
        async for effect in listing(deployment, "/v1/effects", f"&state={state}"):
            if effect["due_at"] or state == "sending":
                return None
            blocked.append(effect["key"])
    return blocked


async def collect(client: Client) -> Evidence:
    deployment = client.deployment
    evidence = Evidence(client.history)
    evidence.requests = await _requests(deployment)
    async for item in listing(deployment, "/v1/effects"):
        evidence.effects[item["event_id"]] = Record(item["state"], error=item["last_error"])
    accounts = {name for o in client.history for name in (o.account, o.friend)}
    for account in accounts - {""}:
        # The balance is that of the newest line, since points may expire between two reads.
        async for item in listing(deployment, f"/v1/ledger/accounts/{account}/statement"):
            evidence.balances.setdefault(account, item["balance"])
            entry = Entry(account, item["amount"], item["origin"])
            unnamed = recompute_id(account, item["run"]) if item["subject"] else EXPIRY
            owner = item["event_id"] or unnamed
            evidence.entries.setdefault(owner, []).insert(0, entry)
    # The journal is read last, so that it shows anything that happened after a state was final.
    evidence.acts = await deployment.sandbox.acts()
    return evidence


async def _requests(deployment: Deployment) -> dict[str, Record]:
    records = {}
    queries = [""]
    if isinstance(deployment.server, Redis):
        # Each page of the API's list of completed keys scans all of Redis, which would take hours.
        keys = await deployment.server.query(deployment.number, "EVAL", ANSWERED_KEYS, "0")
        records = dict.fromkeys(keys.split(), Record("completed"))
        queries = ["&state=processing", "&state=unknown"]
    for query in queries:
        async for item in listing(deployment, "/v1/requests", query):
            records[item["key"]] = Record(sys.intern(item["state"]), item["status"])
    return records

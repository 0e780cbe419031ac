"""The vectors, sent through the app, so that its web framework cannot change them unseen."""

import json
from pathlib import Path
from typing import Any

from drill.errors import expect

from ..runner.app import ORDERS, PAYMENTS, request_headers
from ..runner.world import World, effect, new_id


def _vectors(file: str, section: str) -> list[dict[str, Any]]:
    return list(json.loads((Path(__file__).parents[1] / "vectors" / file).read_bytes())[section])


async def effect_keys(world: World) -> None:
    vectors = _vectors("keys.json", "effect_keys")
    await world.enqueue(
        *(effect(v["type"], v["event_id"], recipient=v["recipient"] or None) for v in vectors)
    )
    stored = {key for (key,) in await world.read("effect keys")}
    expect("missing keys", {vector["key"] for vector in vectors} - stored, set())


async def request_keys(world: World) -> None:
    for vector in _vectors("keys.json", "request_keys"):
        name = new_id()
        headers = request_headers(
            name, keys=[value.encode() for value in vector["values"]], user=name
        )
        answer = await world.app.call("POST", ORDERS, headers, b"{}")
        if vector["key"] is None:
            expect(vector["name"], answer.problem, (400, "key_invalid"))
        else:
            found = answer.status, await world.read("newest request key")
            expect(vector["name"], found, (201, [[vector["key"]]]))
        await world.expect_acts(name, int(vector["key"] is not None))


async def fingerprints(world: World) -> None:
    vectors = {new_id(): vector for vector in _vectors("fingerprints.json", "requests")}
    for name, vector in vectors.items():
        headers = request_headers(name, content_type=vector["content_type"])
        body = (
            bytes.fromhex(vector["body_hex"]) if "body_hex" in vector else vector["body"].encode()
        )
        await world.app.call(vector["method"], vector["target"], headers, body)
    rows = await world.read("fingerprints")
    stored = {row[0]: row[1] for row in rows}
    wrong = [v["name"] for name, v in vectors.items() if stored.get(name) != v["fingerprint"]]
    expect("wrong fingerprints", wrong, [])


async def endings(world: World) -> None:
    """Only the errors, and only with `Retry-After`, which is what the sandbox can answer."""
    for vector in _vectors("answers.json", "endings"):
        headers = dict(vector["headers"])
        retry_after = headers.pop("Retry-After", None)
        if vector["status"] < 400 or headers:
            continue
        for route, mode in ((ORDERS, "transactional"), (PAYMENTS, "not_transactional")):
            name, status = new_id(), vector["status"]
            await world.fault(name, "before", "fail", status=status, retry_after=retry_after)
            await world.app.request(route, name)
            retry = await world.app.request(route, name)
            expected = {
                "saved": ((status, None), True, ["fault"]),
                "released": ((201, None), False, ["fault", "acted"]),
                "unknown": ((502, "outcome_unknown"), False, ["fault"]),
            }[vector[mode]]
            found = retry.problem, retry.is_replay, await world.calls(name)
            expect(f"the retry of {route} after {status}", found, expected)

"""A history that leaves a record in every state. tests/e2e/formats carries on from it."""

import time
from contextlib import closing

from .outside import Outside
from .product import Node, Product, wait_until

LEASE_SECONDS = 3
FAR_OFF = "2120-01-01T00:00:00Z"
LISTS = [
    "requests list",
    "effects list",
    "effects show coupon:doubtful",
    "effects show coupon:forced",
    "providers list",
    "events list",
    "ledger entries kim",
    "audit",
]
TALLIES = ("onceward_effect_requests", "onceward_effect_duplicate", "onceward_force_resends")


def play(product: Product, outside: Outside) -> dict[str, object]:
    """Returns what users could see at the end."""
    with (
        product.serve_until_killed(lease="36500d") as node,
        closing(node.send("gateway", "/orders", order("hangs"), "processing")),
    ):
        wait_until("the request is under way", lambda: outside.hanging() == 1)

    with product.serve_until_killed(lease=f"{LEASE_SECONDS}s") as node:
        make_requests(product, node)
        make_entries(node)
        make_events(node)
        make_effects(product, node)
        metrics = node.call(200, "admin", "/metrics").splitlines()
        crashed = node.send("gateway", "/orders", order("hangs"), "crashed")
        wait_until("two requests and two effects are under way", lambda: outside.hanging() == 4)
    crashed.close()
    time.sleep(LEASE_SECONDS)
    return {
        "lists": {command: product.run(command) for command in LISTS},
        "tallies": sorted(line for line in metrics if line.startswith(TALLIES)),
        "calls": outside.calls,
    }


def order(fate: str) -> dict[str, object]:
    return {"fate": fate, "amount": 12000}


def make_requests(product: Product, node: Node) -> None:
    for key, path, fate, status in [
        ("completed", "/orders", "done", 201),
        ("declined", "/orders", "refused", 400),
        ("unknown", "/orders", "lost", 502),
        ("resolved", "/orders", "lost", 502),
        ("unlocked", "/accounts/1", "done", 201),
        ("locked", "/accounts/2", "lost", 502),
    ]:
        node.call(status, "gateway", path, order(fate), key)
    product.order("requests resolve resolved --as applied")


def make_entries(node: Node) -> None:
    for event_id, amount in [("posted", 100), ("reversed", 30), ("refused", -500)]:
        entry = {"type": "gift", "event_id": event_id, "account": "kim", "amount": amount}
        node.call(409 if event_id == "refused" else 200, "admin", "/v1/ledger/entries", entry)
    node.call(200, "admin", "/v1/ledger/reverse", {"type": "gift", "event_id": "reversed"})
    total = {"account": "kim", "subject": "bonus", "run": 7, "total": 15}
    node.call(200, "admin", "/v1/ledger/recompute", total)


def make_events(node: Node) -> None:
    for status, consumer, event in [
        (200, "orders", {"id": "processed", "member": "kim", "points": 5}),
        (200, "orders", {"id": "processed", "member": "kim", "points": 5}),
        (200, "orders", {"id": "refused", "member": "kim", "points": -700}),
        (400, "orders", {"id": "rejected", "points": 1}),
        (200, "windowed", {"fate": "done"}),
    ]:
        node.call(status, "intake", f"/events/{consumer}", event)


def make_effects(product: Product, node: Node) -> None:
    def enqueue(key: str, fate: str, state: str, attempts: int = 1, **more: str) -> None:
        kind, event_id = key.split(":")
        effect = {"type": kind, "event_id": event_id, "payload": {"fate": fate, "id": key}, **more}
        node.call(201, "admin", "/v1/effects", effect)
        node.wait_for_effect(key, state, attempts)

    enqueue("coupon:succeeded", "done", "succeeded")
    enqueue("coupon:forced", "done", "succeeded")
    enqueue("coupon:failed", "refused", "failed")
    enqueue("coupon:retried", "refused", "failed")
    enqueue("coupon:delayed", "done", "pending", 0, not_before=FAR_OFF)
    enqueue("coupon:cancelled", "done", "pending", 0, not_before=FAR_OFF)
    enqueue("coupon:sending", "hangs", "sending")
    enqueue("push:sending", "hangs", "sending")
    enqueue("push:unknown", "lost", "unknown", ordering_key="kim")
    enqueue("push:behind", "done", "pending", 0, ordering_key="kim")
    enqueue("push:cancel-asked", "lost", "unknown")
    enqueue("push:forced-then-refused", "lost", "unknown")
    enqueue("coupon:doubtful", "lost", "pending")
    enqueue("coupon:doubtful-then-refused", "lost", "pending")
    for command in [
        "providers pause keyed",
        "providers pause bare",
        "effects resend coupon:forced",
        "effects resend push:forced-then-refused",
        "effects retry coupon:retried",
        "effects cancel coupon:cancelled",
        "effects cancel push:cancel-asked",
    ]:
        product.order(command)
    enqueue("coupon:paused", "done", "pending", 0)
    node.wait_for_effect("coupon:doubtful", "pending", 1)
    node.wait_for_effect("coupon:doubtful-then-refused", "pending", 1)

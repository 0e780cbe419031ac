"""Every trial by name, in running order. Trials that are compared run close together in time."""

from collections.abc import Callable

from ..harness.lab import Lab
from ..results import Sample
from . import costs, effects, events, latency, requests, strain

PEER_PREFIX = "peer-"

TRIALS: dict[str, Callable[[Lab], Sample]] = {
    "peer-replay": lambda lab: requests.through_peer(lab, "redis", "replay"),
    "replay-postgres": lambda lab: requests.through_gateway(lab, "postgres", "replay"),
    "replay-sqlite": lambda lab: requests.through_gateway(lab, "sqlite", "replay"),
    "replay-redis": lambda lab: requests.through_gateway(lab, "redis", "replay"),
    "no-key": lambda lab: requests.through_gateway(lab, "sqlite", "no-key"),
    "nginx": requests.through_nginx,
    "fresh-cluster": lambda lab: requests.through_gateway(lab, "cluster", "fresh"),
    "fresh-redis": lambda lab: requests.through_gateway(lab, "redis", "fresh"),
    "fresh-sqlite": lambda lab: requests.through_gateway(lab, "sqlite", "fresh"),
    "fresh-postgres": lambda lab: requests.through_gateway(lab, "postgres", "fresh"),
    "peer-fresh": lambda lab: requests.through_peer(lab, "redis", "fresh"),
    "peer-fresh-synced": lambda lab: requests.through_peer(lab, "synced-redis", "fresh"),
    "drain-sqlite": lambda lab: effects.drain(lab, "sqlite"),
    "drain-postgres": lambda lab: effects.drain(lab, "postgres"),
    "peer-drain-24": lambda lab: effects.drain_by_peer(lab, concurrency=24),
    "peer-drain-256": lambda lab: effects.drain_by_peer(lab, concurrency=256),
    "latency-postgres": lambda lab: latency.of_onceward(lab, "postgres"),
    "peer-latency": lambda lab: latency.of_peer(lab, concurrency=24),
    "latency-sqlite": lambda lab: latency.of_onceward(lab, "sqlite"),
    "nginx-one": lambda lab: requests.through_nginx(lab, connections=1),
    "one-connection": lambda lab: requests.through_gateway(lab, "sqlite", "fresh", connections=1),
    "disk-sync": costs.disk_sync,
    "events": events.from_jetstream,
    "pgbench-4": lambda lab: events.by_pgbench(lab, clients=4),
    "pgbench-16": lambda lab: events.by_pgbench(lab, clients=16),
    "pgbench-48": lambda lab: events.by_pgbench(lab, clients=48),
    "insert": lambda lab: costs.transaction(lab, enqueues=False),
    "insert-and-enqueue": lambda lab: costs.transaction(lab, enqueues=True),
    "keys-redis-large": lambda lab: requests.with_keys_stored(lab, "redis", large=True),
    "keys-redis-small": lambda lab: requests.with_keys_stored(lab, "redis", large=False),
    "keys-sqlite-large": lambda lab: requests.with_keys_stored(lab, "sqlite", large=True),
    "keys-sqlite-small": lambda lab: requests.with_keys_stored(lab, "sqlite", large=False),
    "keys-postgres-large": lambda lab: requests.with_keys_stored(lab, "postgres", large=True),
    "keys-postgres-small": lambda lab: requests.with_keys_stored(lab, "postgres", large=False),
    "effects-sqlite-large": lambda lab: effects.drain_with_history(lab, "sqlite", large=True),
    "effects-sqlite-small": lambda lab: effects.drain_with_history(lab, "sqlite", large=False),
    "effects-postgres-large": lambda lab: effects.drain_with_history(lab, "postgres", large=True),
    "effects-postgres-small": lambda lab: effects.drain_with_history(lab, "postgres", large=False),
    "recompute": strain.request_beside_recompute,
    "cancel-sqlite-large": lambda lab: strain.list_and_cancel(lab, "sqlite", large=True),
    "cancel-sqlite-small": lambda lab: strain.list_and_cancel(lab, "sqlite", large=False),
    "cancel-postgres-large": lambda lab: strain.list_and_cancel(lab, "postgres", large=True),
    "cancel-postgres-small": lambda lab: strain.list_and_cancel(lab, "postgres", large=False),
    "ordered-many-types": lambda lab: strain.one_ordering_key(lab, types=strain.MANY),
    "ordered-one-type": lambda lab: strain.one_ordering_key(lab, types=1),
    "idle-providers-sqlite": lambda lab: strain.idle(lab, "sqlite", has_backlog=False),
    "idle-providers-postgres": lambda lab: strain.idle(lab, "postgres", has_backlog=False),
    "idle-backlog-sqlite": lambda lab: strain.idle(lab, "sqlite", has_backlog=True),
    "idle-backlog-postgres": lambda lab: strain.idle(lab, "postgres", has_backlog=True),
    "healing": strain.recovery_from_read_only,
}

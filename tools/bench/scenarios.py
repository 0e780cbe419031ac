"""What is compared with what, and the targets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .results import Results

STORES = {"redis": "Redis", "sqlite": "SQLite", "postgres": "PostgreSQL"}
DATABASES = ("sqlite", "postgres")
LIMIT_LABEL = "a limit"


@dataclass(frozen=True)
class Figure:
    """Takes the figure called `name` from each of `trials`, and combines them into one number."""

    trials: tuple[str, ...]
    name: str = "rate"
    label: str = ""
    combine: Callable[[list[float]], float] = max

    def value(self, results: Results) -> float | None:
        medians = [results.median(trial, self.name) for trial in self.trials]
        known = [median for median in medians if median is not None]
        return self.combine(known) if len(known) == len(medians) else None


@dataclass(frozen=True)
class Row:
    """`target` applies to ours / baseline, and `peer_target` to ours / peer.

    Each is a minimum for a rate, and otherwise a maximum.
    """

    work: str
    ours: Figure
    baseline: Figure | None = None
    target: float | None = None
    peer: Figure | None = None
    peer_target: float | None = None


def of(trial: str, name: str = "rate", label: str = "") -> Figure:
    return Figure((trial,), name, label)


def limit(most: float) -> Figure:
    return Figure((), label=LIMIT_LABEL, combine=lambda _: most)


# The baseline for rates: nginx as a plain proxy.
N = of("nginx", label="N")
GRAPHILE = Figure(("peer-drain-24", "peer-drain-256"), label="graphile_worker")
GRAPHILE_IDLE = of("peer-latency", "ms", "graphile_worker")
NAMASTACK_TRIALS = ("namastack-8", "namastack-32")
NAMASTACK = Figure(NAMASTACK_TRIALS, label="namastack-outbox")
NAMASTACK_IDLE = Figure(NAMASTACK_TRIALS, "ms", combine=min)
PROCRASTINATE = Figure(("procrastinate-16", "procrastinate-256"), label="procrastinate")
GRAPHILE_NODE = Figure(("graphile-node-24", "graphile-node-256"), label="graphile-worker")
PGBENCH = Figure(("pgbench-4", "pgbench-16", "pgbench-48"), label="pgbench")
PLAIN_AND_SYNCS = Figure(
    ("nginx-one", "disk-sync"), "ms", "nginx and 3 syncs", lambda ms: ms[0] + 3 * ms[1]
)
GATEWAY_MEMORY = Figure(
    tuple(f"{traffic}-{store}" for traffic in ("fresh", "replay") for store in STORES), "megabytes"
)
ENQUEUE_ADDS = Figure(("insert-and-enqueue", "insert"), "ms", combine=lambda ms: ms[0] - ms[1])


def _beside(peer: Figure, work: str, trial: str, target: float | None = None) -> list[Row]:
    return [Row(work, of(trial), N, peer=peer, peer_target=target)]


def _on_mysql(work: str, trial: str, on_postgres: str) -> list[Row]:
    return [Row(work, of(trial), of(on_postgres, label="PostgreSQL"), 0.5)]


def _scale(work: str, trial: str) -> list[Row]:
    return [Row(work, of(f"{trial}-large"), of(f"{trial}-small", label="{small} stored"), 0.8)]


def _cancel(store: str) -> list[Row]:
    work = f"Listing and cancelling {{small}} failed, {STORES[store]}"
    return [
        Row(work, of(f"cancel-{store}-large"), of(f"cancel-{store}-small", label="a tenth"), 0.8)
    ]


def _idle(store: str) -> list[Row]:
    works = {"providers": "100 providers", "backlog": "{large} paused and in order"}
    return [
        Row(f"Idle, {work}, {STORES[store]}", of(f"idle-{name}-{store}", "percent"), limit(3), 1)
        for name, work in works.items()
    ]


SCENARIOS: dict[str, list[Row]] = {
    "fresh-redis": _beside(of("peer-fresh"), "Fresh keys, Redis without AOF", "fresh-redis", 1.2),
    "fresh-cluster": [Row("Fresh keys, Redis Cluster of one", of("fresh-cluster"), N)],
    **{
        f"fresh-{store}": _beside(
            of("peer-fresh-synced"), f"Fresh keys, {STORES[store]}, synced", f"fresh-{store}", 1.1
        )
        for store in DATABASES
    },
    **{
        f"replay-{store}": _beside(
            of("peer-replay"), f"Repeated replays, {name}", f"replay-{store}", 1.3
        )
        for store, name in STORES.items()
    },
    **{
        f"first-replay-{store}": _beside(
            of("peer-first-replay"), f"First replays, {name}", f"first-replay-{store}"
        )
        for store, name in STORES.items()
    },
    "no-key": [Row("Requests with no key", of("no-key"), N, 0.8)],
    "one-connection": [
        Row("One connection, fresh keys, SQLite", of("one-connection", "ms"), PLAIN_AND_SYNCS, 1)
    ],
    "drain-postgres": _beside(GRAPHILE, "Draining effects, PostgreSQL", "drain-postgres", 1),
    "held-snapshot": [
        Row(
            "PostgreSQL's CPU an effect, after 65,000 under a held snapshot",
            of("held-snapshot", "micros"),
            of("held-snapshot", "micros at first", "at first"),
            2,
        )
    ],
    "publish-kafka": [
        Row(
            "Publishing to Kafka, PostgreSQL",
            of("publish-kafka"),
            of("drain-postgres", label="to HTTP"),
            1,
        )
    ],
    "drain-sqlite": [Row("Draining effects, SQLite", of("drain-sqlite"), N, 0.5)],
    **{
        f"latency-{store}": [
            Row(f"Enqueue to send, {STORES[store]}", of(f"latency-{store}", "ms"), GRAPHILE_IDLE, 1)
        ]
        for store in DATABASES
    },
    "spring": [
        Row("Draining effects with Spring handlers", of("spring"), NAMASTACK, 1),
        Row("Commit to a handler's start", of("spring", "ms"), limit(10), 1, NAMASTACK_IDLE),
    ],
    "python": [Row("Draining effects with Python handlers", of("python"), PROCRASTINATE, 1)],
    "typescript": [
        Row("Draining effects with TypeScript handlers", of("typescript"), GRAPHILE_NODE, 1)
    ],
    "events": [Row("Events from JetStream, PostgreSQL", of("events"), PGBENCH, 2)],
    "mysql-keys": _on_mysql("Fresh keys, MySQL, synced", "fresh-mysql", "fresh-postgres"),
    "mysql-events": _on_mysql("Events from JetStream, MySQL", "events-mysql", "events"),
    "mysql-effects": _on_mysql("Draining effects, MySQL", "drain-mysql", "drain-postgres"),
    "functions": [
        Row(
            "PostgreSQL's CPU for `receive`, `post` and `enqueue`",
            of("functions", "micros"),
            of("plain-statements", "micros", "plain statements"),
            1.3,
        )
    ],
    "memory": [Row("Peak memory", GATEWAY_MEMORY, limit(25), 1, of("peer-fresh", "megabytes"))],
    **{
        f"scale-keys-{store}": _scale(f"Fresh keys, {{large}} stored, {name}", f"keys-{store}")
        for store, name in STORES.items()
    },
    **{
        f"scale-effects-{store}": _scale(
            f"Draining, {{large}} finished, {STORES[store]}", f"effects-{store}"
        )
        for store in DATABASES
    },
    "strain-recompute": [
        Row("Slowest request beside a recompute, SQLite", of("recompute", "ms"), limit(250), 1)
    ],
    **{f"strain-cancel-{store}": _cancel(store) for store in DATABASES},
    "strain-ordered": [
        Row(
            "One ordering key, 100 types, PostgreSQL",
            of("ordered-many-types"),
            of("ordered-one-type", label="one type"),
            0.8,
        )
    ],
    **{f"strain-idle-{store}": _idle(store) for store in DATABASES},
    "strain-healing": [
        Row("Failing after a read-only spell, PostgreSQL", of("healing", "ms"), limit(5000), 1)
    ],
    "enqueue-cost": [
        Row("A transaction with one INSERT, PostgreSQL", of("insert", "ms")),
        Row("What `onceward.enqueue` adds to it", ENQUEUE_ADDS),
    ],
    "disk-sync": [Row("One disk sync", of("disk-sync", "ms"))],
    "storage": [
        *(Row(f"A key, {name}", of(f"fresh-{store}", "bytes")) for store, name in STORES.items()),
        *(
            Row(f"A finished effect, {STORES[store]}", of(f"drain-{store}", "bytes"))
            for store in DATABASES
        ),
        Row("A key, MySQL", of("fresh-mysql", "bytes")),
        Row("A finished effect, MySQL", of("drain-mysql", "bytes")),
    ],
}
STRAIN = [name for name in SCENARIOS if name.startswith("strain-")]
SCALE = [name for name in SCENARIOS if name.startswith("scale-")]
LIBRARIES = ["python", "typescript"]
MAIN = [
    name
    for name in SCENARIOS
    if name not in (*STRAIN, *SCALE, *LIBRARIES, "spring", "publish-kafka")
]


def rows_of(scenarios: Iterable[str]) -> list[Row]:
    return [row for name in scenarios for row in SCENARIOS[name]]


def trials_of(scenarios: Iterable[str]) -> set[str]:
    figures = (each for row in rows_of(scenarios) for each in (row.ours, row.baseline, row.peer))
    return {trial for figure in figures if figure for trial in figure.trials}

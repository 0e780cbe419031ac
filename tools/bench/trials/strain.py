"""How a large job, a large config or a short fault affects a node's other work."""

import json
import time
import uuid
from collections.abc import Callable
from contextlib import closing

from rig.ports import LOOPBACK, free_port
from rig.process import error_with_log

from ..harness import clones, nginx, wrk
from ..harness.checks import Failure, require, wait_until
from ..harness.http_client import Client
from ..harness.lab import DatabaseKind, Lab
from ..harness.meter import Meter
from ..harness.onceward import EFFECT_TYPE, OPERATOR, PROVIDER, Onceward, provider_config
from ..results import Sample
from .effects import PAYLOAD, enqueue, has_effect

# These trials' sizes are `--stored` divided by these.
RECOMPUTED_DIVISOR, FAILED_DIVISOR = 5, 10
MANY = 100
ORDERED_EFFECTS = 500
WARM_UP_SECONDS = 6
READ_ONLY_SECONDS = 5


def request_beside_recompute(lab: Lab) -> Sample:
    """Measures the slowest request: with one client, a stall would not show in a percentile."""
    folder, port = lab.folder(), free_port()
    rows = (f"member-{n},leave,{n % 25}\n" for n in range(lab.options.stored // RECOMPUTED_DIVISOR))
    (folder / "totals.csv").write_text("account,subject,total\n" + "".join(rows))
    recompute = ["ledger", "recompute", "--file", str(folder / "totals.csv"), "--run", "1"]
    seconds = []
    with nginx.stub(lab.folder()) as stub:
        config = f'[gateway]\nlisten = "{LOOPBACK}:{port}"\nupstream = "{stub.url}"'
        onceward = Onceward(lab.options.binary, folder, lab.database("sqlite").url, config)
        with onceward.serving(), closing(Client(port)) as gateway:
            for options in (["--dry-run"], OPERATOR):
                with onceward.running(*recompute, *options) as job:
                    while job.is_running():
                        key = {"Idempotency-Key": str(uuid.uuid4())}
                        seconds.append(_timed(gateway.create, wrk.PATH, wrk.BODY, key))
                    if job.child.returncode != 0:
                        raise error_with_log(job.log, "failed")
        stub.arrivals().require_each_once(len(seconds), len(seconds))
    return Sample({"ms": max(seconds) * 1000})


def list_and_cancel(lab: Lab, kind: DatabaseKind, large: bool) -> Sample:
    count, database = lab.options.stored_count(large) // FAILED_DIVISOR, lab.database(kind)
    with nginx.stub(lab.folder()) as stub:
        config = provider_config(stub.url) + 'refused_when = "{{ response.status == 201 }}"'
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, config)
        with onceward.serving() as (_, admin):
            event_id = enqueue(admin)
            wait_until("the effect to clone failed", lambda: has_effect(admin, "failed"))
    clones.clone_effect(database, event_id, count - 1)
    began_at = time.perf_counter()
    listed = onceward.run("effects", "list", "--state", "failed", "--json")
    cancelled = onceward.run("effects", "cancel", "--state", "failed", "--json", *OPERATOR)
    took = time.perf_counter() - began_at
    done = len(json.loads(listed)), len(json.loads(cancelled)["done"])
    require(
        done == (count, count), f"of {count} effects, {done[0]} were listed and {done[1]} cancelled"
    )
    return Sample({"rate": count / took})


def one_ordering_key(lab: Lab, types: int) -> Sample:
    database = lab.postgres()
    others = "".join(f'[effects.t{n}]\nprovider = "{PROVIDER}"\n' for n in range(1, types))
    with nginx.stub(lab.folder()) as stub:
        config = provider_config(stub.url) + others
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, config)
        database.rows(f"""
            SELECT count(onceward.enqueue(
                '{EFFECT_TYPE}', n::text, '{json.dumps(PAYLOAD)}', ordering_key => 'one'))
            FROM generate_series(1, {ORDERED_EFFECTS}) AS n
        """)
        with onceward.serving():
            wait_until("every effect arrived", lambda: stub.count() >= ORDERED_EFFECTS, every=0.01)
            ended_at = time.time()
        arrivals = stub.arrivals()
    require(
        arrivals.keys == [f"{EFFECT_TYPE}:{n + 1}" for n in range(ORDERED_EFFECTS)],
        "the effects arrived out of order",
    )
    return Sample({"rate": ORDERED_EFFECTS / (ended_at - arrivals.first_at)})


def idle(lab: Lab, kind: DatabaseKind, has_backlog: bool) -> Sample:
    """An idle node's CPU use, with many providers or with a large paused, ordered backlog."""
    database = lab.database(kind)
    with nginx.stub(lab.folder()) as stub:
        other = '[providers.p{0}]\nurl = "{1}"\n[effects.t{0}]\nprovider = "p{0}"\n'
        others = "".join(other.format(n, stub.url) for n in range(1, 1 if has_backlog else MANY))
        config = provider_config(stub.url) + others
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, config)
        if has_backlog:
            onceward.set_paused(True)
            with onceward.serving() as (_, admin):
                enqueue(admin, ordering_key="one")
                waiting = enqueue(admin, ordering_key="one")
            clones.clone_effect(database, waiting, lab.options.stored)
        with onceward.serving() as (node, _):
            time.sleep(WARM_UP_SECONDS)
            meter = Meter({"onceward": node, "store": database.process})
            seconds = 5 * lab.options.seconds
            time.sleep(seconds)
            microseconds_a_second = sum(meter.cpu_per(seconds).values())
        require(stub.count() == 0, "a paused effect was sent")
    return Sample({"percent": microseconds_a_second / 10_000})


def recovery_from_read_only(lab: Lab) -> Sample:
    """The time from when the database takes writes again to the last write that fails."""
    database = lab.postgres()
    name = database.url.rpartition("/")[2]
    alter = f"SET transaction_read_only = off; ALTER DATABASE {name} SET"
    others = f"pg_stat_activity WHERE datname = '{name}' AND pid <> pg_backend_pid()"
    with nginx.stub(lab.folder()) as stub:
        config = provider_config(stub.url)
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, config)
        with onceward.serving() as (_, admin):
            database.rows(f"BEGIN; {alter} default_transaction_read_only = on; COMMIT")
            database.rows(f"SELECT pg_terminate_backend(pid) FROM {others}")
            require(_last_failure(admin, READ_ONLY_SECONDS) > 0, "no write failed")
            database.rows(f"BEGIN; {alter} default_transaction_read_only = off; COMMIT")
            return Sample({"ms": _last_failure(admin, 2 * READ_ONLY_SECONDS) * 1000})


def _last_failure(admin: Client, seconds: float) -> float:
    """Enqueues for `seconds`, and returns the time from the start to the last failure."""
    began_at, last = time.perf_counter(), 0.0
    while time.perf_counter() - began_at < seconds:
        try:
            enqueue(admin)
        except Failure:
            last = time.perf_counter() - began_at
        time.sleep(0.01)
    return last


def _timed(call: Callable[..., object], *arguments: object) -> float:
    began_at = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began_at

"""Draining a backlog of effects to the stub, by Onceward or by graphile_worker."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rig.commands import Command, run
from rig.ports import LOOPBACK, free_port
from rig.process import Process, started
from rig.spawn import ProcessSpec

from ..harness import clones, nginx
from ..harness.checks import require, wait_until
from ..harness.clones import Database
from ..harness.http_client import Client
from ..harness.lab import DatabaseKind, Lab
from ..harness.meter import Meter
from ..harness.mysql import Mysql
from ..harness.nginx import Stub
from ..harness.onceward import EFFECT_TYPE, Onceward, provider_config
from ..harness.postgres import Postgres
from ..results import Sample

PAYLOAD = {"member": "user-100", "value": 1200}
# The first and the last stretch of a drain under a held snapshot, in effects that have arrived.
EARLY, LATE = (5_000, 15_000), (65_000, 75_000)
BEING_SENT = "sending"
NOT_SUCCEEDED = ("pending", BEING_SENT, "unknown", "failed", "cancelled")


def enqueue(api: Client, **more: str) -> str:
    """Returns the event id."""
    event_id = str(uuid.uuid4())
    effect = {"type": EFFECT_TYPE, "event_id": event_id, "payload": PAYLOAD, **more}
    api.create("/v1/effects", json.dumps(effect))
    return event_id


def drain(lab: Lab, database: Database | Mysql) -> Sample:
    return _drain(lab, database, measure_size=True)


def drain_with_history(lab: Lab, kind: DatabaseKind, large: bool) -> Sample:
    count = lab.options.stored_count(large)

    def fill() -> Database:
        database = lab.database(kind)
        with (
            nginx.stub(lab.folder()) as stub,
            _onceward(lab, database, stub).serving() as (_, admin),
        ):
            event_id = enqueue(admin)
            wait_until("the effect to clone succeeded", lambda: has_effect(admin, "succeeded"))
        clones.clone_effect(database, event_id, count)
        return database

    database = lab.keep(f"{count} effects in {kind}", fill)
    # A trial adds enough rows to change the small store's size, so each gets a new one.
    return _drain(lab, database if large else lab.copy(database), measure_size=False)


def drain_under_held_snapshot(lab: Lab) -> Sample:
    database, count = lab.postgres(), LATE[1]

    def cost_of(first: int, last: int) -> float:
        wait_until(f"{first} effects arrived", lambda: stub.count() >= first, every=0.01)
        meter, before = Meter({"store": database.process}), stub.count()
        wait_until(f"{last} effects arrived", lambda: stub.count() >= last, every=0.01)
        return meter.cpu_per(stub.count() - before)["store"]

    with nginx.stub(lab.folder()) as stub:
        onceward = _onceward(lab, database, stub)
        enqueue_backlog(onceward, database, count)
        with database.holding_snapshot(lab.folder()), onceward.serving():
            figures = {"micros at first": cost_of(*EARLY), "micros": cost_of(*LATE)}
        stub.arrivals().require_each_once(count, count)
    return Sample(figures)


def drain_by_peer(lab: Lab, concurrency: int) -> Sample:
    database, count = lab.postgres(), lab.options.backlog
    run([lab.options.peer("graphile-worker"), database.url])
    database.rows(f"""
        SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
            SELECT json_populate_record(NULL::graphile_worker.job_spec, json_build_object(
                'identifier', '{EFFECT_TYPE}',
                'payload', json_build_object(
                    'event_id', gen_random_uuid(), 'payload', '{json.dumps(PAYLOAD)}'::json)))
            FROM generate_series(1, {count})
        ))
    """)
    database.vacuum_and_checkpoint()
    with nginx.stub(lab.folder()) as stub:
        meter = Meter({"store": database.process, "stub": stub.process})
        with peer_worker(lab, database, stub.url, concurrency) as (process, api):
            ended_at = await_end(stub, count, lambda: api.get_json("/any-unfinished"))
            cpu = meter.cpu_per(count, peer=process)
        return Sample({"rate": checked_rate(stub, count, ended_at)}, cpu)


@contextmanager
def peer_worker(
    lab: Lab, database: Postgres, receiver_url: str, concurrency: int
) -> Iterator[tuple[Process, Client]]:
    port, program = free_port(), lab.options.peer("graphile-worker")
    listen, url = f"{LOOPBACK}:{port}", f"{receiver_url}/coupons"
    command: Command = [program, database.url, listen, url, concurrency]
    with (
        started(ProcessSpec(command, ready_port=port), lab.folder() / "peer.log") as process,
        closing(Client(port)) as api,
    ):
        yield process, api


def _drain(lab: Lab, database: Database | Mysql, measure_size: bool) -> Sample:
    count = lab.options.backlog
    with nginx.stub(lab.folder()) as stub:
        onceward = _onceward(lab, database, stub)
        empty = database.bytes_stored() if measure_size else 0
        enqueue_backlog(onceward, database, count)
        meter = Meter({"store": database.process, "stub": stub.process})
        with onceward.serving() as (process, admin):
            with lab.profiling(process):
                ended_at = await_end(stub, count, lambda: has_effect(admin, BEING_SENT))
                cpu = meter.cpu_per(count, onceward=process)
            for state in NOT_SUCCEEDED:
                require(not has_effect(admin, state), f"an effect is {state} after the drain")
        figures = {"rate": checked_rate(stub, count, ended_at)}
    if measure_size:
        figures["bytes"] = (database.bytes_stored() - empty) / count
    return Sample(figures, cpu)


def _onceward(lab: Lab, database: Database | Mysql, stub: Stub) -> Onceward:
    return Onceward(lab.options.binary, lab.folder(), database.url, provider_config(stub.url))


def enqueue_backlog(onceward: Onceward, database: Database | Mysql, count: int) -> None:
    if isinstance(database, Postgres):
        database.rows(f"""
            SELECT count(onceward.enqueue(
                '{EFFECT_TYPE}', gen_random_uuid()::text, '{json.dumps(PAYLOAD)}'))
            FROM generate_series(1, {count})
        """)
        database.vacuum_and_checkpoint()
        return
    if isinstance(database, Mysql):
        calls = (
            f"CALL onceward_enqueue('{EFFECT_TYPE}', '{uuid.uuid4()}', '{json.dumps(PAYLOAD)}');"
            for _ in range(count)
        )
        database.rows("\n".join(["BEGIN;", *calls, "COMMIT"]))
        return
    onceward.set_paused(True)
    with onceward.serving() as (_, admin):
        event_id = enqueue(admin)
    clones.clone_effect(database, event_id, count - 1)
    onceward.set_paused(False)


def has_effect(admin: Client, state: str) -> bool:
    return bool(admin.get_json(f"/v1/effects?state={state}&limit=1")["items"])


def await_end(stub: Stub, count: int, any_unfinished: Callable[[], bool]) -> float:
    # The store is polled only after the last arrival, so that polling does not slow the drain.
    wait_until("every effect arrived", lambda: stub.count() >= count, every=0.01)
    wait_until("every effect was finished", lambda: not any_unfinished(), every=0.005)
    return time.time()


def checked_rate(stub: Stub, count: int, ended_at: float) -> float:
    arrivals = stub.arrivals()
    arrivals.require_each_once(count, count)
    return count / (ended_at - arrivals.first_at)

"""Events that each post one entry and enqueue one effect, by a consumer or by pgbench."""

import json
import random
import time
import uuid

from ..harness import nats, nginx, pgbench
from ..harness.checks import require, wait_until
from ..harness.lab import Lab
from ..harness.meter import Meter
from ..harness.onceward import EFFECT_TYPE, Onceward, provider_config
from ..harness.postgres import Postgres
from ..results import Sample

CONSUMER = "settlement"
ACCOUNTS = 10_000
POINTS = 120

RULES = """
    event_id = "{{ event.eventId }}"

    [[consumers.settlement.ledger]]
    type = "point"
    account = "{{ event.memberId }}"
    amount = "{{ (event.amount / 100) | int }}"

    [[consumers.settlement.effects]]
    type = "coupon"
    payload = { member = "{{ event.memberId }}", value = "{{ (event.amount / 10) | int }}" }
"""

# Two numbers make an id as long and as random as a UUID.
TRANSACTION = f"""
\\set high random(100000000000000000, 999999999999999999)
\\set low random(100000000000000000, 999999999999999999)
\\set member random(1, {ACCOUNTS})
BEGIN;
SELECT onceward.receive('{CONSUMER}', :high || :low);
SELECT onceward.post('point', :high || :low, 'user-' || :member, {POINTS});
SELECT onceward.enqueue('{EFFECT_TYPE}', :high || :low,
    jsonb_build_object('member', 'user-' || :member, 'value', {POINTS * 10}));
COMMIT;
"""


def from_jetstream(lab: Lab) -> Sample:
    database, count = lab.postgres(), lab.options.backlog
    with nats.server(lab.folder()) as broker, nginx.stub(lab.folder()) as stub:
        broker.fill([_event() for _ in range(count)])
        source = f'url = "{broker.url}", stream = "{nats.STREAM}", consumer = "{CONSUMER}"'
        config = f"""
            {provider_config(stub.url)}
            [consumers.{CONSUMER}]
            source.nats = {{ {source} }}
            {RULES}
        """
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, config)
        # The effects are only enqueued, as they are by pgbench.
        onceward.set_paused(True)
        meter = Meter({"store": database.process, "nats": broker.process})
        with onceward.serving() as (process, _), lab.profiling(process):
            wait_until("every event was acknowledged", lambda: broker.acked(CONSUMER) == count)
            seconds = time.time() - broker.created_at(CONSUMER)
            cpu = meter.cpu_per(count, onceward=process)
        stub.arrivals().require_count(0, 0)
    _require_each_once(database, count)
    return Sample({"rate": count / seconds}, cpu)


def by_pgbench(lab: Lab, clients: int) -> Sample:
    database = lab.postgres()
    Onceward(lab.options.binary, lab.folder(), database.url, config="")
    done = pgbench.run(lab, database, TRANSACTION, clients)
    _require_each_once(database, done.count)
    return Sample({"rate": done.per_second}, done.cpu)


def _event() -> str:
    member = f"user-{random.randint(1, ACCOUNTS)}"
    return json.dumps({"eventId": str(uuid.uuid4()), "memberId": member, "amount": POINTS * 100})


def _require_each_once(database: Postgres, events: int) -> None:
    for view in ("ledger_entries", "effects"):
        [[rows, ids]] = database.rows(
            f"SELECT count(*), count(DISTINCT event_id) FROM onceward.{view}"
        )
        require(
            int(rows) == int(ids) == events,
            f"after {events} events, {view} has {rows} rows for {ids} events",
        )

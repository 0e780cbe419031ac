"""Events that each post one entry and enqueue one effect, by a consumer or by pgbench."""

import json
import random
import time
import uuid

from rig.databases import qualified

from ..harness import nats, nginx, pgbench
from ..harness.checks import require, wait_until
from ..harness.lab import Lab
from ..harness.meter import Meter
from ..harness.mysql import Mysql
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
RANDOM_EVENT = f"""
\\set high random(100000000000000000, 999999999999999999)
\\set low random(100000000000000000, 999999999999999999)
\\set member random(1, {ACCOUNTS})
"""
PAYLOAD = f"jsonb_build_object('member', 'user-' || :member, 'value', {POINTS * 10})"
TRANSACTION = f"""{RANDOM_EVENT}
BEGIN;
SELECT onceward.receive('{CONSUMER}', :high || :low);
SELECT onceward.post('point', :high || :low, 'user-' || :member, {POINTS});
SELECT onceward.enqueue('{EFFECT_TYPE}', :high || :low, {PAYLOAD});
COMMIT;
"""

# What a careful user would write for the same three jobs.
PLAIN_TABLES = """
CREATE TABLE processed (
    consumer text, event_id text, at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (consumer, event_id));
CREATE TABLE balances (account text PRIMARY KEY, balance bigint NOT NULL CHECK (balance >= 0));
CREATE TABLE entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, type text NOT NULL, event_id text NOT NULL,
    account text NOT NULL, amount bigint NOT NULL, at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (type, event_id));
CREATE INDEX ON entries (account, id);
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, type text NOT NULL, event_id text NOT NULL,
    payload jsonb NOT NULL, due_at timestamptz NOT NULL DEFAULT now(), sent_at timestamptz,
    UNIQUE (type, event_id));
CREATE INDEX ON outbox (due_at) WHERE sent_at IS NULL;
"""
PLAIN_TRANSACTION = f"""{RANDOM_EVENT}
BEGIN;
INSERT INTO processed VALUES ('{CONSUMER}', :high || :low) ON CONFLICT DO NOTHING;
INSERT INTO entries (type, event_id, account, amount)
    VALUES ('point', :high || :low, 'user-' || :member, {POINTS}) ON CONFLICT DO NOTHING;
INSERT INTO balances AS b VALUES ('user-' || :member, {POINTS})
    ON CONFLICT (account) DO UPDATE SET balance = b.balance + excluded.balance;
INSERT INTO outbox (type, event_id, payload)
    VALUES ('{EFFECT_TYPE}', :high || :low, {PAYLOAD}) ON CONFLICT DO NOTHING;
COMMIT;
"""
COST_CLIENTS = 4


def from_jetstream(lab: Lab, database: Postgres | Mysql) -> Sample:
    count = lab.options.backlog
    with nats.server(lab.folder()) as broker, nginx.stub(lab.folder()) as stub:
        broker.fill([_event() for _ in range(count)])
        source = f'url = "{broker.url}", stream = "{nats.STREAM}", consumer = "{CONSUMER}"'
        config = f"""
            {provider_config(stub.url)}
            [consumers.{CONSUMER}]
            source.nats = {{ {source} }}
            {RULES}
        """
        onceward = Onceward(lab.options.broker_binary, lab.folder(), database.url, config)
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


def cost_of_functions(lab: Lab) -> Sample:
    cpu = by_pgbench(lab, COST_CLIENTS).cpu
    return Sample({"micros": cpu["store"]}, cpu)


def cost_of_plain_statements(lab: Lab) -> Sample:
    database = lab.postgres()
    database.rows(PLAIN_TABLES)
    done = pgbench.run(lab, database, PLAIN_TRANSACTION, COST_CLIENTS)
    rows = database.number("SELECT count(*) FROM outbox")
    require(rows == done.count, f"after {done.count} events, the outbox has {rows} rows")
    return Sample({"micros": done.cpu["store"]}, done.cpu)


def _event() -> str:
    member = f"user-{random.randint(1, ACCOUNTS)}"
    return json.dumps({"eventId": str(uuid.uuid4()), "memberId": member, "amount": POINTS * 100})


def _require_each_once(database: Postgres | Mysql, events: int) -> None:
    for view in ("ledger_entries", "effects"):
        [[rows, ids]] = database.rows(
            f"SELECT count(*), count(DISTINCT event_id) FROM {qualified(database.url, view)}"
        )
        require(
            int(rows) == int(ids) == events,
            f"after {events} events, {view} has {rows} rows for {ids} events",
        )

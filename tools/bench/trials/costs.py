"""Small costs: one disk sync, and one enqueue in a caller's transaction."""

import json
import os
import time

from ..harness import pgbench
from ..harness.checks import require
from ..harness.lab import Lab
from ..harness.onceward import EFFECT_TYPE, Onceward
from ..results import Sample
from .effects import PAYLOAD

PAGE_BYTES = 4096
SYNCS = 500

ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY, amount bigint NOT NULL)"
ENQUEUE = f"SELECT onceward.enqueue('{EFFECT_TYPE}', :id, '{json.dumps(PAYLOAD)}');"


def disk_sync(lab: Lab) -> Sample:
    """Overwrites a file page by page, as a database does its log: the cheapest kind of sync."""
    with (lab.folder() / "log").open("wb", buffering=0) as file:
        file.write(bytes(PAGE_BYTES * SYNCS))
        os.fsync(file)
        file.seek(0)
        page = os.urandom(PAGE_BYTES)
        began_at = time.perf_counter()
        for _ in range(SYNCS):
            file.write(page)
            os.fdatasync(file)
        return Sample({"ms": (time.perf_counter() - began_at) * 1000 / SYNCS})


def transaction(lab: Lab, enqueues: bool) -> Sample:
    database = lab.postgres()
    Onceward(lab.options.binary, lab.folder(), database.url, config="")
    database.rows(ORDERS)
    script = f"""
        \\set id random(1, 999999999999999999)
        BEGIN;
        INSERT INTO orders VALUES (:id, 12000);
        {ENQUEUE if enqueues else ""}
        COMMIT;
    """
    done = pgbench.run(lab, database, script, clients=1)
    effects = database.number("SELECT count(*) FROM onceward.effects")
    expected = done.count if enqueues else 0
    require(effects == expected, f"{effects} effects were enqueued; expected {expected}")
    return Sample({"ms": 1000 / done.per_second}, done.cpu)

"""Draining a backlog with handlers in Python or Node, by Onceward's library or by a peer."""

import json
from dataclasses import dataclass

from rig.commands import Command, run
from rig.process import Process, started
from rig.programs import REPOSITORY
from rig.spawn import ProcessSpec

from ..harness import nginx
from ..harness.checks import require
from ..harness.lab import Lab
from ..harness.meter import Meter
from ..harness.onceward import CONCURRENCY, EFFECT_TYPE, TOKEN, Onceward
from ..harness.postgres import Postgres
from ..results import Sample
from .effects import PAYLOAD, await_end, checked_rate, enqueue_backlog

PEERS = REPOSITORY / "tools/bench/peers"
PYTHON = REPOSITORY / "target/test-tools/python-sdk/bin/python"
JOB = f"jsonb_build_object('event_id', gen_random_uuid()) || '{json.dumps(PAYLOAD)}'"


@dataclass(frozen=True)
class Subject:
    command: Command
    # Queries for the jobs that have not finished, and for those that have succeeded.
    unfinished: str
    succeeded: str | None = None


def _ours(command: Command) -> Subject:
    succeeded = "SELECT FROM onceward.effects WHERE state = 'succeeded'"
    return Subject(command, "SELECT FROM onceward.effect_queue", succeeded)


PYTHON_LIBRARY = _ours([PYTHON, PEERS / "python/with_onceward.py"])
TYPESCRIPT_LIBRARY = _ours(["node", PEERS / "node/with-onceward.mjs"])
PROCRASTINATE = Subject(
    [PYTHON, PEERS / "python/with_procrastinate.py"],
    "SELECT FROM procrastinate_jobs WHERE status IN ('todo', 'doing')",
    "SELECT FROM procrastinate_jobs WHERE status = 'succeeded'",
)
# It deletes a job that has succeeded, and keeps any other.
GRAPHILE_WORKER = Subject(
    ["node", PEERS / "node/with-graphile-worker.mjs"], "SELECT FROM graphile_worker.jobs"
)


def with_onceward(lab: Lab, library: Subject) -> Sample:
    database = lab.postgres()
    onceward = Onceward(lab.options.binary, lab.folder(), database.url, config="")
    enqueue_backlog(onceward, database, lab.options.backlog)
    variables = {
        "CONCURRENCY": str(CONCURRENCY),
        "ONCEWARD_URL": onceward.url,
        "ONCEWARD_TOKEN": TOKEN,
        "PYTHONPATH": str(REPOSITORY / "sdks/python/src"),
    }
    with onceward.serving() as (node, _):
        return _drain(lab, library, database, variables, node)


def with_procrastinate(lab: Lab, concurrency: int) -> Sample:
    backlog = f"""
        INSERT INTO procrastinate_jobs (queue_name, task_name, args)
        SELECT 'default', '{EFFECT_TYPE}', {JOB} FROM generate_series(1, {lab.options.backlog})
    """
    return _with_peer(lab, PROCRASTINATE, backlog, concurrency)


def with_graphile_worker(lab: Lab, concurrency: int) -> Sample:
    backlog = f"""
        SELECT count(graphile_worker.add_job('{EFFECT_TYPE}', ({JOB})::json))
        FROM generate_series(1, {lab.options.backlog})
    """
    return _with_peer(lab, GRAPHILE_WORKER, backlog, concurrency)


def _with_peer(lab: Lab, peer: Subject, backlog: str, concurrency: int) -> Sample:
    database = lab.postgres()
    run([*peer.command, "migrate"], variables={"DATABASE_URL": database.url})
    database.rows(backlog)
    database.vacuum_and_checkpoint()
    return _drain(lab, peer, database, {"CONCURRENCY": str(concurrency)}, None)


def _drain(
    lab: Lab, subject: Subject, database: Postgres, variables: dict[str, str], node: Process | None
) -> Sample:
    count = lab.options.backlog

    def rows_of(query: str) -> int:
        return database.number(f"SELECT count(*) FROM ({query}) AS found")

    with nginx.stub(lab.folder()) as stub:
        variables = variables | {"DATABASE_URL": database.url, "RECEIVER": stub.address}
        spec = ProcessSpec(subject.command, variables=variables)
        meter = Meter({"store": database.process, "stub": stub.process, "onceward": node})
        with started(spec, lab.folder() / "handlers.log") as handlers, lab.profiling(node):
            ended_at = await_end(stub, count, lambda: rows_of(f"{subject.unfinished} LIMIT 1") > 0)
            cpu = meter.cpu_per(count, handlers=handlers)
        if subject.succeeded:
            require(rows_of(subject.succeeded) == count, "a job has not succeeded after the drain")
        return Sample({"rate": checked_rate(stub, count, ended_at)}, cpu)

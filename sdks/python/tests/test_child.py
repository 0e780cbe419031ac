"""The binary as a child process, and the schema that it installs."""

import logging
import os
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from onceward import Child, NodeError, Onceward, SchemaError
from support.servers import BINARY, Database, eventually, program


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def starts(caplog):
    """The process id and the URL of each child that has been started."""
    return [record.args for record in caplog.records if "runs as process" in record.msg]


def test_the_child_is_restarted_and_ends_with_the_worker(database, id, caplog):
    caplog.set_level(logging.INFO, "onceward.node")
    secret = 'an "operator\'s" ${secret}'
    child = Child(binary=BINARY, namespace="test", operators={"kim": secret})
    ow = Onceward(database.url, child=child)
    give = ow.effect(id)(lambda point, attempt: attempt.key)
    with ow.worker():
        ((first, _),) = starts(caplog)
        os.kill(first, signal.SIGKILL)
        eventually(lambda: len(starts(caplog)), 2)
        second, url = starts(caplog)[1]
        database.enqueue(give, id, {})
        eventually(lambda: database.effects(id), [("succeeded",)])
        with httpx.Client(trust_env=False, headers={"Authorization": f"Bearer {secret}"}) as kim:
            (effect,) = kim.get(f"{url.rstrip('/')}/v1/effects?event_id={id}").json()["items"]
        assert effect["response"].startswith("test")
    assert not is_running(second)


def test_a_child_that_cannot_start_says_why(postgres):
    ow = Onceward(f"{postgres.url}_missing", child=Child(binary=BINARY))
    ow.effect("point")(lambda point: None)
    with pytest.raises(NodeError, match="does not exist"):
        ow.worker().start()
    with pytest.raises(NodeError, match="is not a program"):
        Onceward(postgres.url, child=Child(binary=Path(__file__))).migrate()


PREFORK_SERVER = """
import os, sys, threading, time
from onceward import Child, Onceward

ow = Onceward(sys.argv[1], child=Child(binary=sys.argv[2]))
ow.effect(sys.argv[3])(lambda point: None)
worker = ow.worker()
worker.start()
ow.check_schema()
if not (leaver := os.fork()):
    ow.check_schema()
    ow.close()
    print(worker.problem)
    worker.stop()
    sys.exit()
os.waitpid(leaver, 0)
ow.check_schema()
if not (stayer := os.fork()):
    time.sleep(60)
    os._exit(0)
print(stayer, worker._node._process.pid)
time.sleep(60)
"""


def test_a_fork_neither_stops_its_parents_worker_nor_keeps_its_child_alive(postgres, ow, id):
    with program(PREFORK_SERVER, postgres.url, BINARY, id) as server:
        assert "not running in this process" in server.stdout.readline()
        stayer, child = map(int, server.stdout.readline().split())
        try:
            postgres.enqueue(ow.effect_type(id, dict), id, {})
            eventually(lambda: postgres.effects(id), [("succeeded",)])
            server.kill()
            eventually(lambda: is_running(child), False, seconds=20)
        finally:
            os.kill(stayer, signal.SIGKILL)


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_the_schema_is_checked_and_migrated(kind):
    empty = Database(kind)
    ow = Onceward(f"{empty.url}?pool_size=5", child=Child(binary=BINARY))
    try:
        with pytest.raises(SchemaError, match="is missing"):
            ow.check_schema()
        ow.migrate()
        ow.check_schema()
        assert empty.query("SELECT max(version) FROM {migrations}") == [
            (empty.dialect.schema_version,)
        ]
        empty.query("INSERT INTO {migrations} (version, oldest_reader) VALUES (98, 1)")
        ow.check_schema()
        empty.query("INSERT INTO {migrations} (version, oldest_reader) VALUES (99, 99)")
        with pytest.raises(SchemaError, match="too old"):
            ow.check_schema()
    finally:
        ow.close()
        empty.drop()


def test_a_sweep_removes_an_expired_id(with_child, database, id):
    with database.transaction() as db:
        with_child.receive(db, "brief", id, keep_for="1ms")
    eventually(lambda: with_child.sweep() or database.marks(id), 0)

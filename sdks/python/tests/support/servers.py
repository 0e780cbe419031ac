import contextlib
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from onceward import Child, Onceward
from onceward.db import dialects
from onceward.node.child import ChildNode

BINARY = os.environ["ONCEWARD_TEST_BINARY"]
SDK = Path(__file__).parents[2]
REPOSITORY = SDK.parents[1]
LEASE_SECONDS = 3


def eventually(read, expected=True, seconds=40):
    deadline = time.monotonic() + seconds
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected, f"found {found!r}, and not {expected!r}"


def vectors(file, section):
    return json.loads((REPOSITORY / "conformance/vectors" / file).read_bytes())[section]


@contextlib.contextmanager
def program(source, *arguments, **variables):
    """Runs Python in a process of its own, which is killed at the end."""
    environment = {**os.environ, "PYTHONPATH": str(SDK / "src"), "no_proxy": "*", **variables}
    command = [sys.executable, "-u", "-c", source, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


class Database:
    def __init__(self, kind):
        self.name = f"onceward_python_{secrets.token_hex(4)}"
        self.is_postgres = kind == "postgres"
        self.dialect = dialects.named(kind)
        self.server = os.environ[f"ONCEWARD_TEST_{kind.upper()}"]
        self.url = urlsplit(self.server)._replace(path=self.name).geturl()
        self._on_server(f"CREATE DATABASE {self.name}")
        self._connection, self._lock = self.dialect.connect(self.url), threading.Lock()

    def with_schema(self):
        Onceward(self.url, child=Child(binary=BINARY)).migrate()
        # No unique index, so that only the library stands between a duplicate and a second row.
        self.query("CREATE TABLE writes (id varchar(100) NOT NULL)")
        self.query("CREATE TABLE counters (id varchar(100) PRIMARY KEY, n integer NOT NULL)")
        return self

    def drop(self):
        force = " WITH (FORCE)" if self.is_postgres else ""
        self._connection.close()
        self._on_server(f"DROP DATABASE {self.name}{force}")

    def query(self, sql, *parameters):
        """`{name}` stands for one of Onceward's tables."""
        tables = {n: self.dialect.table(n) for n in _TABLES}
        with self._lock, self._connection.cursor() as cursor:
            cursor.execute(sql.format(**tables), parameters or None)
            rows = cursor.fetchall() if cursor.description else []
        return [tuple(v.decode() if isinstance(v, bytes) else v for v in row) for row in rows]

    @contextlib.contextmanager
    def transaction(self):
        with contextlib.closing(self.dialect.connect(self.url)) as connection:
            if self.is_postgres:
                with connection.transaction():
                    yield connection
            else:
                connection.autocommit(False)
                yield connection
                connection.commit()

    def enqueue(self, effect, event_id, payload, **options):
        with self.transaction() as connection:
            effect.enqueue(connection, event_id, payload, **options)

    def writes(self, id):
        return len(self.query("SELECT id FROM writes WHERE id = %s", id))

    def marks(self, id):
        return len(self.query("SELECT 1 FROM {event_marks} WHERE event_id = %s", id))

    def effects(self, id, columns="state"):
        return self.query(f"SELECT {columns} FROM {{effects}} WHERE event_id = %s ORDER BY id", id)

    def set_aside(self, id, columns="state"):
        return self.query(f"SELECT {columns} FROM {{events_set_aside}} WHERE event_id = %s", id)

    def _on_server(self, sql):
        with contextlib.closing(self.dialect.connect(self.server)) as connection:
            connection.cursor().execute(sql)


_TABLES = [
    "effects",
    "event_marks",
    "events_set_aside",
    "ledger_entries",
    "migrations",
    "request_keys",
]


class Node(ChildNode):
    def __init__(self, database):
        super().__init__(Child(binary=BINARY, lease=f"{LEASE_SECONDS}s"), lambda: database.url)
        self.database = database

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Sandbox:
    def __enter__(self):
        ports = [f"--{name}=127.0.0.1:0" for name in ("listen", "shop", "smtp")]
        command = [BINARY, "sandbox", "--json", *ports]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.url = json.loads(self._process.stdout.readline())["provider"].rstrip("/")
        self._client = httpx.Client(base_url=f"{self.url}/_sandbox/", trust_env=False)
        return self

    def __exit__(self, *_):
        self._client.close()
        self._process.kill()
        self._process.communicate()

    def fault(self, contains, when, action, **more):
        fault = {"service": "provider", "contains": contains, "when": when, "action": action}
        self._client.post("faults", json={**fault, **more}).raise_for_status()

    def clear_faults(self):
        self._client.delete("faults").raise_for_status()

    def journal(self, text):
        return [entry for entry in self._client.get("journal").json() if text in json.dumps(entry)]

    def calls(self, text):
        return [c["result"] for c in self._client.get("calls").json() if text in json.dumps(c)]

"""A PostgreSQL server with its default settings, and databases in it."""

import os
import pwd
import signal
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .checks import wait_until
from .processes import LOOPBACK, Command, Process, free_port, run, started

SEPARATOR = "\t"


@dataclass
class Postgres:
    process: Process
    url: str

    def rows(self, script: str) -> list[list[str]]:
        psql = ["psql", "-XqAt", "-F", SEPARATOR, "-v", "ON_ERROR_STOP=1", self.url]
        output = run(psql, stdin=f"SET client_min_messages = error; {script}")
        return [line.split(SEPARATOR) for line in output.splitlines()]

    def number(self, query: str) -> int:
        return int(self.rows(query)[0][0])

    def settle(self) -> None:
        """Does now what a filled database would otherwise do during a measurement."""
        self.rows("VACUUM ANALYZE; CHECKPOINT")

    def columns(self) -> list[list[str]]:
        """Table, column and type."""
        return self.rows("""
            SELECT 'onceward.' || table_name, column_name, data_type
            FROM information_schema.columns JOIN information_schema.tables
                USING (table_schema, table_name)
            WHERE table_schema = 'onceward' AND table_type = 'BASE TABLE' AND is_generated = 'NEVER'
        """)

    def insert_clones(self, count: int, inserts: list[tuple[str, str]]) -> None:
        """Runs each (target, query), with a table `clone` of `count` rows and no triggers."""
        statements = [
            "SET session_replication_role = replica",
            f"""CREATE TEMP TABLE clone AS
                SELECT n, encode(substr(noise, 17), 'hex')::uuid::text AS uuid, noise
                FROM generate_series(1, {count}) AS n, sha256(int8send(n)) AS noise""",
            *(f"INSERT INTO {target} OVERRIDING SYSTEM VALUE {query}" for target, query in inserts),
            f"""SELECT setval('onceward.' || sequencename, last_value + {count})
                FROM pg_sequences WHERE schemaname = 'onceward'""",
        ]
        self.rows(";\n".join(statements))
        self.settle()

    def bytes_stored(self) -> int:
        return self.number("""
            VACUUM;
            SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
        """)

    @contextmanager
    def copy(self) -> Iterator["Postgres"]:
        server_url, _, template = self.url.rpartition("/")
        name = f"bench_{uuid.uuid4().hex}"
        self.rows(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield Postgres(self.process, f"{server_url}/{name}")
        finally:
            if self.process.child.poll() is None:
                self.rows(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def server(folder: Path) -> Iterator[Postgres]:
    # PostgreSQL refuses to run as root.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    if user:
        os.chown(folder, user.pw_uid, user.pw_gid)
    data, port = folder / "data", free_port()
    # --no-sync covers only initdb's own writes. The server keeps fsync on.
    initdb: Command = [
        *("initdb", "--pgdata", str(data), "--username", "postgres", "--auth", "trust"),
        *("--encoding", "UTF8", "--no-locale", "--no-sync"),
    ]
    with started(initdb, folder / "initdb.log", user=user) as process:
        process.output()

    url = f"postgres://postgres@{LOOPBACK}:{port}/postgres"
    command: Command = ["postgres", "-D", data, "-h", LOOPBACK, "-p", port, "-k", ""]
    with started(command, folder / "postgres.log", signal.SIGINT, user) as process:
        process.await_port(port)
        is_ready = ["pg_isready", "--quiet", "--dbname", url]
        wait_until("PostgreSQL was ready", lambda: subprocess.call(is_ready) == 0)
        yield Postgres(process, url)

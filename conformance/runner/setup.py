"""Starts a database, the sandbox, one node behind a load balancer, and the app."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from drill import config
from drill.balancer import Balancer
from drill.deployment import Node
from drill.http_client import Endpoint
from drill.sandbox import Sandbox
from drill.stores import DATABASES
from rig import databases
from rig.servers import mysql, postgres

from .app import LEASE_SECONDS, App
from .world import World


@contextlib.asynccontextmanager
async def start_world(
    binary: Path, command: list[str], kind: databases.Kind, folder: Path
) -> AsyncIterator[World]:
    async with contextlib.AsyncExitStack() as stack:
        database = await _new_database(stack, kind, folder)

        sandbox = Sandbox(binary, folder / "sandbox.log", "24h")
        stack.push_async_callback(sandbox.stop)
        await sandbox.start()

        settings = folder / "node.toml"
        settings.touch(0o600)
        settings.write_text(
            f'database = "{database}"\nlease = "{LEASE_SECONDS}s"\n{config.admin(has_workers=True)}'
        )
        node = Node(binary, settings, share=1)
        stack.push_async_callback(node.stop)
        await node.start()

        async def the_node() -> Endpoint:
            return node.ports["workers"]

        balancer = Balancer(the_node)
        await balancer.start()
        stack.callback(balancer.stop)

        variables = {
            **(_libpq_variables(database) if kind == "postgres" else {}),
            "CONFORMANCE_DATABASE": database,
            "CONFORMANCE_ONCEWARD": balancer.url,
            "CONFORMANCE_TOKEN": config.WORKER_TOKEN,
            "CONFORMANCE_PROVIDER": sandbox.provider.url,
        }
        app = App(command, variables, folder / "app.log")
        stack.push_async_callback(app.stop)
        yield World(app, node, balancer, sandbox, database)


async def _new_database(
    stack: contextlib.AsyncExitStack, kind: databases.Kind, folder: Path
) -> str:
    server = os.environ.get(f"ONCEWARD_TEST_{kind.upper()}") or await _start(stack, kind, folder)
    database = stack.enter_context(databases.temporary(server, "conformance"))
    # No unique index, so that only the library stands between a duplicate and a second row.
    databases.query(database, "CREATE TABLE writes (id text NOT NULL)")
    return database


def _libpq_variables(database: str) -> dict[str, str]:
    url = urlsplit(database)
    return {
        "PGHOST": url.hostname or "",
        "PGPORT": str(url.port or 5432),
        "PGDATABASE": url.path.removeprefix("/"),
        "PGUSER": unquote(url.username or ""),
        "PGPASSWORD": unquote(url.password or ""),
    }


async def _start(stack: contextlib.AsyncExitStack, kind: databases.Kind, folder: Path) -> str:
    server = DATABASES[kind](folder, folder / f"{kind}.log")
    await server.initialise()
    stack.push_async_callback(server.stop)
    await server.start()
    return (mysql.url if kind == "mysql" else postgres.url)(server.port)

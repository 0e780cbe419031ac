"""Nodes of `onceward serve` around one store, with their own sandbox."""

import asyncio
import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rig.servers.onceward import serve_spec
from rig.spawn import ProcessSpec

from . import worker
from .balancer import Balancer
from .broker import Broker
from .config import TOKEN
from .disk import Disk
from .http_client import Endpoint
from .relay import Relay
from .sandbox import Sandbox
from .service import Service
from .stores import Database, Redis

Store = Literal["postgres", "mysql", "sqlite", "redis"]
STORES: tuple[Store, ...] = ("postgres", "mysql", "sqlite", "redis")


class Node(Service):
    def __init__(self, binary: Path, config: Path, share: float) -> None:
        super().__init__(serve_spec(binary, config), config.with_suffix(".log"))
        self.config = config
        # This node's share of the clients' calls, relative to the other nodes.
        self.share = share
        self.ports: dict[str, Endpoint] = {}

    def on_ready(self, line: bytes) -> None:
        self.cut_connections()
        self.ports = {
            name: Endpoint(url, TOKEN if name == "admin" else "")
            for name, url in json.loads(line).items()
        }
        # Workers bring their own token.
        self.ports["workers"] = Endpoint(self.ports["admin"].url)

    def cut_connections(self) -> int:
        return sum(port.cut_connections() for port in self.ports.values())


class WorkerProcess(Service):
    def __init__(self, setup: worker.Setup, log: Path) -> None:
        packages = str(Path(__file__).parents[1])
        spec = ProcessSpec(
            [sys.executable, "-B", "-m", worker.__name__],
            ready_text=worker.READY.encode(),
            variables={"PYTHONPATH": packages, worker.SETUP_VARIABLE: json.dumps(setup)},
        )
        super().__init__(spec, log)
        self.on_send: Callable[[WorkerProcess], None] = lambda _: None

    def on_output(self, lines: bytes) -> None:
        if worker.SENDING.encode() in lines:
            self.on_send(self)


@dataclass
class Deployment:
    name: str
    # Where request keys are. With Redis, the rest is in SQLite.
    store: Store
    sandbox: Sandbox
    disk: Disk
    sqlite_file: Path
    server: Database | Redis | None
    # The number in the name of its PostgreSQL or MySQL database, or that of its Redis database.
    number: int
    relay: Relay | None = None
    broker: Broker | None = None
    balancer: Balancer | None = None
    nodes: list[Node] = field(default_factory=list)
    workers: list[WorkerProcess] = field(default_factory=list)

    @property
    def database(self) -> str:
        return f"onceward_drill_{self.number}"

    def serving(self) -> list[Node]:
        """The nodes that a load balancer would use."""
        return [node for node in self.nodes if node.is_ready and not node.is_frozen]

    async def any_node(self, chooser: random.Random) -> Node:
        while not (nodes := self.serving()):
            await asyncio.sleep(0.05)
        return chooser.choices(nodes, [node.share for node in nodes])[0]

    async def start(self) -> None:
        for service in [*self.nodes, *self.workers]:
            await service.start()

    async def stop(self) -> None:
        for service in [*self.workers, *self.nodes, self.sandbox]:
            await service.stop()

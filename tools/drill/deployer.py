"""Builds deployments in a temporary folder, and takes everything down however the run ends."""

import asyncio
import contextlib
import itertools
import random
from pathlib import Path
from typing import TypeVar

from . import config
from .balancer import Balancer
from .broker import Broker
from .deployment import Deployment, Node, Store, WorkerProcess
from .disk import Disk
from .http_client import Endpoint
from .relay import IS_COMMIT, Relay
from .sandbox import Sandbox
from .service import Service
from .stores import DATABASES, Database, Redis

# The relay is slow, so the node behind it gets fewer calls than the others.
RELAYED_SHARE = 0.25

AnyService = TypeVar("AnyService", bound=Service)


class Deployer(contextlib.AsyncExitStack):
    def __init__(self, binary: Path, folder: Path, mount: bool) -> None:
        super().__init__()
        self.binary = binary
        self.folder = folder
        self.mount = mount
        self._numbers = itertools.count()
        self._stores: dict[Store, tuple[Disk, Database | Redis | None]] = {}

    async def open(self, *stores: Store) -> None:
        """Gives each store a `Disk`, and starts its server."""
        await asyncio.gather(*map(self._open, stores))

    async def deploy(
        self,
        name: str,
        store: Store,
        settings: config.Settings,
        *,
        nodes: int = 1,
        relayed: bool = False,
    ) -> Deployment:
        """The nodes are not started. With `relayed`, an extra node reaches the store by a relay."""
        disk, server = self._stores[store]
        sandbox = Sandbox(
            self.binary, self.folder / f"{name}-sandbox.log", settings.provider_memory
        )
        await self._stop_at_exit(sandbox).start()
        sqlite_file = (disk.folder if store == "sqlite" else self.folder) / f"{name}.db"
        number = next(self._numbers)
        deployment = Deployment(name, store, sandbox, disk, sqlite_file, server, number)
        if isinstance(server, Database):
            await server.create(deployment.database)
        if settings.has_broker:
            broker = Broker(self.folder / f"{name}-nats", self.folder / f"{name}-nats.log")
            deployment.broker = self._stop_at_exit(broker)
            await broker.start()
            await broker.make_stream()
        for _ in range(nodes):
            self._add_node(deployment, settings, None)
        if relayed and server:
            deployment.relay = Relay(server.port, IS_COMMIT[store])
            await deployment.relay.start()
            self.callback(deployment.relay.stop)
            self._add_node(deployment, settings, deployment.relay.port)
        if settings.workers:
            await self._add_workers(deployment, settings)
        return deployment

    async def _add_workers(self, to: Deployment, settings: config.Settings) -> None:
        chooser = random.Random(to.name)

        async def choose_node() -> Endpoint:
            return (await to.any_node(chooser)).ports["workers"]

        to.balancer = Balancer(choose_node)
        await to.balancer.start()
        self.callback(to.balancer.stop)
        setup = config.worker_setup(settings, to.sandbox, to.balancer.url)
        for number in range(1, settings.workers + 1):
            log = self.folder / f"{to.name}-worker-{number}.log"
            to.workers.append(self._stop_at_exit(WorkerProcess(setup, log)))

    def _add_node(self, to: Deployment, settings: config.Settings, relay_port: int | None) -> None:
        database, redis = f"sqlite://{to.sqlite_file}", None
        if isinstance(to.server, Database):
            database = to.server.url(to.database, relay_port)
        elif isinstance(to.server, Redis):
            redis = to.server.url(to.number, relay_port)
        path = self.folder / f"{to.name}-{len(to.nodes) + 1}.toml"
        nats = to.broker.url if to.broker else None
        path.write_text(config.render(settings, database, redis, to.sandbox, nats))
        to.nodes.append(
            self._stop_at_exit(Node(self.binary, path, RELAYED_SHARE if relay_port else 1))
        )

    async def _open(self, store: Store) -> None:
        disk = Disk(self.folder / f"{store}-disk")
        self.push_async_callback(disk.unmount)
        if self.mount:
            await disk.try_to_mount()
        log = self.folder / f"{store}-server.log"
        server: Database | Redis | None = None
        if store in DATABASES:
            server = DATABASES[store](disk.folder, log)
            await server.initialise()
        elif store == "redis":
            server = Redis(disk.folder, log)
        if server:
            await self._stop_at_exit(server).start()
        self._stores[store] = disk, server

    def _stop_at_exit(self, service: AnyService) -> AnyService:
        self.push_async_callback(service.stop)
        return service

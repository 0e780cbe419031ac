"""The servers that a Spring application needs: a database, Apache Kafka and the sandbox."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TypeVar

from drill.report import say
from drill.sandbox import Sandbox
from drill.service import Service
from drill.stores import DATABASES, Database
from rig import databases, java
from rig.ports import LOOPBACK, free_port
from rig.programs import REPOSITORY
from rig.servers import kafka

JAR = REPOSITORY / "examples/spring-shop/target/shop.jar"
DATABASE = "onceward_shop"
# The shop's one member.
MEMBER, PASSWORD = "user-100", "example"
Server = TypeVar("Server", bound=Service)


class Stack:
    """`cleanup` stops whatever is started through it."""

    kafka_port: int
    database: Database
    sandbox: Sandbox

    def __init__(
        self, binary: Path, kind: databases.Kind, folder: Path, cleanup: AsyncExitStack
    ) -> None:
        self.binary = binary
        self.kind = kind
        self.folder = folder
        self.cleanup = cleanup

    async def start_servers(self) -> None:
        say("Starting the database, Kafka and the sandbox.")
        await self.start_database()
        data, self.kafka_port = self.folder / "kafka", free_port()
        await asyncio.to_thread(kafka.initialise, data, self.kafka_port)
        await self.start(Service(kafka.spec(data), self.log("kafka")))
        self.sandbox = await self.start(Sandbox(self.binary, self.log("sandbox"), memory="24h"))

    async def start_database(self) -> None:
        self.database = DATABASES[self.kind](self.folder, self.log(self.kind))
        await self.database.initialise()
        await self.start(self.database)
        await self.database.create(DATABASE)

    @property
    def effects(self) -> str:
        """The name of the view."""
        return databases.qualified(self.database.url(DATABASE), "effects")

    async def start(self, server: Server) -> Server:
        self.cleanup.push_async_callback(server.stop)
        await server.start()
        return server

    async def start_shop(self, port: int, database_url: str, more: dict[str, object]) -> Service:
        properties = {
            "spring.kafka.bootstrap-servers": f"{LOOPBACK}:{self.kafka_port}",
            "spring.security.user.password": PASSWORD,
            "points.url": self.sandbox.provider.url,
            **more,
        }
        spec = java.spring_spec(JAR, port, database_url, properties, *java.QUICK_START, "-Xmx512m")
        return await self.start(Service(spec, self.log("shop")))

    async def rows(self, sql: str) -> list[list[str]]:
        return await self.database.query(DATABASE, sql)

    async def count(self, rows: str) -> int:
        return int((await self.rows(f"SELECT count(*) FROM {rows}"))[0][0])

    async def count_effects(self, condition: str) -> int:
        return await self.count(f"{self.effects} WHERE {condition}")

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

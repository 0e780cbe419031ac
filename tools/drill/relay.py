"""A TCP relay between a node and its store, which can cut the link or lose a commit's reply."""

import asyncio
import re
from collections.abc import Callable

from rig.ports import LOOPBACK

# Given the node's last message and the store's reply: may the reply acknowledge a commit?
IsCommit = Callable[[bytes, bytes], bool]

POSTGRES_IDLE = b"Z\0\0\0\x05I"
POSTGRES_COMPLETE = re.compile(rb"C\0\0\0.(COMMIT|SELECT)", re.DOTALL)


def is_postgres_commit(last_sent: bytes, reply: bytes) -> bool:
    """A COMMIT, or the autocommit statement that claims keys, known by its requests' paths."""
    done = POSTGRES_COMPLETE.search(reply) if reply.endswith(POSTGRES_IDLE) else None
    return done is not None and (done[1] == b"COMMIT" or b"POST /" in last_sent)


def is_mysql_commit(last_sent: bytes, _reply: bytes) -> bool:
    """A COMMIT, or the autocommit statement that saves answers."""
    return last_sent.endswith(b"COMMIT") or b"AND answer IS NULL AND CASE" in last_sent


def is_redis_commit(last_sent: bytes, _reply: bytes) -> bool:
    return b"EVAL" in last_sent


IS_COMMIT: dict[str, IsCommit] = {
    "postgres": is_postgres_commit,
    "mysql": is_mysql_commit,
    "redis": is_redis_commit,
}


class Relay:
    port: int

    def __init__(self, store_port: int, is_commit: IsCommit) -> None:
        self.store_port = store_port
        self.is_commit = is_commit
        self.links: set[Link] = set()
        self.is_losing_replies = False
        self.lost_replies = 0

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: Link(self), LOOPBACK, 0)
        self.port = self._server.sockets[0].getsockname()[1]

    def cut(self) -> int:
        links = list(self.links)
        for link in links:
            link.cut()
        return len(links)

    def stop(self) -> None:
        self._server.close()
        self.cut()


class Link(asyncio.Protocol):
    """The node's end of one relayed connection."""

    node: asyncio.Transport

    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        self.store: asyncio.Transport | None = None
        self.last_sent = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.node = transport
        self.relay.links.add(self)
        self._connecting = asyncio.create_task(self._connect())

    def data_received(self, data: bytes) -> None:
        if self.store is None:
            self.last_sent += data
        elif not self.store.is_closing():
            self.last_sent = data
            self.store.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.cut()

    def reply(self, data: bytes) -> None:
        if self.relay.is_losing_replies and self.relay.is_commit(self.last_sent, data):
            self.relay.lost_replies += 1
            self.cut()
        elif not self.node.is_closing():
            self.node.write(data)

    def cut(self) -> None:
        self.relay.links.discard(self)
        self._connecting.cancel()
        self.node.abort()
        if self.store:
            self.store.abort()

    async def _connect(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            self.store, _ = await loop.create_connection(
                lambda: StoreEnd(self), LOOPBACK, self.relay.store_port
            )
        except OSError:
            self.cut()
        else:
            self.store.write(self.last_sent)


class StoreEnd(asyncio.Protocol):
    def __init__(self, link: Link) -> None:
        self.link = link

    def data_received(self, data: bytes) -> None:
        self.link.reply(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.link.node.close()

"""A Redis server for one trial."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig.ports import LOOPBACK, free_port
from rig.process import Process, started
from rig.servers import redis

from .checks import require

# The record of a finished request is the one that expires last.
CLONE = """
local record, longest = nil, 0
for _, name in ipairs(redis.call('KEYS', '*')) do
    local ttl = redis.call('TTL', name)
    if ttl > longest then record, longest = name, ttl end
end
for n = 1, tonumber(ARGV[1]) do redis.call('COPY', record, record .. n) end
return redis.call('DBSIZE')
"""


@dataclass
class Redis:
    process: Process
    port: int
    scheme: str = "redis"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{LOOPBACK}:{self.port}"

    def command(self, *words: str | int) -> str:
        return redis.cli(self.port, *words)

    def bytes_stored(self) -> int:
        return redis.used_memory(self.port)

    def clone_key(self, count: int) -> None:
        stored = int(self.command("EVAL", CLONE, 0, count))
        require(stored > count, f"Redis holds {stored} keys after {count} were cloned")


@contextmanager
def server(folder: Path, *config_lines: str, synced: bool = False) -> Iterator[Redis]:
    port = free_port()
    durability = redis.SYNC_EVERY_WRITE if synced else ("appendonly no",)
    spec = redis.spec(folder / "redis", port, *durability, *config_lines)
    with started(spec, folder / "redis.log") as process:
        yield Redis(process, port)


@contextmanager
def cluster_of_one(folder: Path) -> Iterator[Redis]:
    """One master shows what a key costs in a cluster. More would only share the same cores."""
    with server(folder, "cluster-enabled yes", f"cluster-announce-ip {LOOPBACK}") as node:
        node.command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        node.process.wait_until("formed a cluster", lambda: redis.is_cluster_up(node.port))
        yield Redis(node.process, node.port, "redis+cluster")

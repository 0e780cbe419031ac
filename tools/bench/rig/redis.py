"""A Redis server of a trial's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .checks import require, wait_until
from .processes import LOOPBACK, Command, Process, free_port, run, started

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

    def ask(self, *command: str | int) -> str:
        return run(["redis-cli", "-e", "-h", LOOPBACK, "-p", self.port, *command])

    def bytes_stored(self) -> int:
        return int(self.ask("INFO", "memory").partition("used_memory:")[2].split()[0])

    def clone_key(self, count: int) -> None:
        stored = int(self.ask("EVAL", CLONE, 0, count))
        require(stored > count, f"Redis holds {stored} keys after {count} were cloned")


@contextmanager
def server(folder: Path, *options: str, synced: bool = False) -> Iterator[Redis]:
    port = free_port()
    command: Command = [
        *("redis-server", "--bind", LOOPBACK, "--port", str(port), "--dir", str(folder)),
        *("--save", "", "--appendonly", "yes" if synced else "no", "--appendfsync", "always"),
        *options,
    ]
    with started(command, folder / "redis.log") as process:
        process.await_port(port)
        yield Redis(process, port)


@contextmanager
def cluster_of_one(folder: Path) -> Iterator[Redis]:
    """More masters would only share the same cores. One shows what a key costs in a cluster."""
    bus = ("--cluster-port", str(free_port()), "--cluster-announce-ip", LOOPBACK)
    with server(folder, "--cluster-enabled", "yes", *bus) as node:
        node.ask("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        wait_until("the cluster was up", lambda: "cluster_state:ok" in node.ask("CLUSTER", "INFO"))
        yield Redis(node.process, node.port, "redis+cluster")

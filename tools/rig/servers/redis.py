"""Redis and Valkey, with snapshots off, and Redis Sentinel."""

from pathlib import Path

from .. import programs
from ..certificates import Certificates
from ..commands import run
from ..ports import LOOPBACK
from ..spawn import ProcessSpec

SYNC_EVERY_WRITE = ("appendonly yes", "appendfsync always")


def spec(folder: Path, port: int, *config_lines: str, program: str = "redis-server") -> ProcessSpec:
    """Creates `folder`, which holds the config and the data."""
    config = _write_config(folder, port, *config_lines)
    return ProcessSpec([programs.find(program), config], ready_text=b"Ready to accept connections")


def tls_spec(folder: Path, port: int, tls: Certificates, *config_lines: str) -> ProcessSpec:
    """Listens only with TLS, and asks clients for no certificate."""
    return spec(
        folder,
        0,
        f"tls-port {port}",
        f'tls-cert-file "{tls.server}"',
        f'tls-key-file "{tls.server_key}"',
        f'tls-ca-cert-file "{tls.authority}"',
        "tls-auth-clients no",
        *config_lines,
    )


def sentinel_spec(folder: Path, port: int, *config_lines: str) -> ProcessSpec:
    config = _write_config(folder, port, *config_lines)
    return ProcessSpec([programs.find("redis-server"), config, "--sentinel"], ready_port=port)


def cli(port: int, *arguments: str | int) -> str:
    """Raises `RigError` if the reply is an error."""
    return run([programs.find("redis-cli"), "-e", "-h", LOOPBACK, "-p", port, *arguments])


def is_cluster_up(port: int) -> bool:
    return "cluster_state:ok" in cli(port, "CLUSTER", "INFO")


def used_memory(port: int) -> int:
    return int(cli(port, "INFO", "memory").partition("used_memory:")[2].split()[0])


def _write_config(folder: Path, port: int, *config_lines: str) -> Path:
    """The settings go in a file, and not on the command line, because a failover rewrites them."""
    folder.mkdir(mode=0o700)
    config = folder / "node.conf"
    lines = [f"bind {LOOPBACK}", f"port {port}", f'dir "{folder}"', 'save ""', *config_lines]
    config.write_text("".join(f"{line}\n" for line in lines))
    return config

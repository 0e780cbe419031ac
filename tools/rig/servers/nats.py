"""NATS with JetStream."""

from pathlib import Path

from .. import programs
from ..commands import Command
from ..ports import LOOPBACK
from ..spawn import ProcessSpec


def spec(folder: Path, port: int, *options: str) -> ProcessSpec:
    command: Command = [programs.find("nats-server"), "--addr", LOOPBACK, "--port", port]
    return ProcessSpec(
        [*command, "--jetstream", "--store_dir", folder, *options], ready_text=b"Server is ready"
    )

"""The onceward binary's two servers. Each is ready once it prints its URLs as a line of JSON."""

import signal
from pathlib import Path

from ..ports import LOOPBACK
from ..spawn import ProcessSpec


def serve_spec(binary: Path, config: Path) -> ProcessSpec:
    """The config must have an `[admin]` section."""
    return ProcessSpec(
        [binary, "serve", "--json", "--config", config],
        ready_text=b'{"admin":',
        # After SIGTERM it would wait for load balancers.
        stop_signal=signal.SIGINT,
    )


def sandbox_spec(binary: Path, *options: str) -> ProcessSpec:
    any_ports = (f"--{name}={LOOPBACK}:0" for name in ("listen", "shop", "smtp"))
    return ProcessSpec(
        [binary, "sandbox", "--json", *any_ports, *options], ready_text=b'{"provider":'
    )

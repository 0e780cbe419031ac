"""The hardware and the versions that a run used."""

import os
import platform
import re
import tomllib
from pathlib import Path

from .options import Options
from .rig.checks import require
from .rig.processes import Command, run

PROGRAMS: dict[str, Command] = {
    "nginx": ["nginx", "-v"],
    "PostgreSQL": ["postgres", "--version"],
    "Redis": ["redis-server", "--version"],
    "NATS": ["nats-server", "--version"],
}
PEERS = ("axum-idempotent", "graphile_worker")


def describe(options: Options) -> dict[str, str]:
    file_system = run(["df", "--output=fstype", options.data]).split()[-1]
    require(
        file_system not in ("tmpfs", "ramfs"),
        f"{options.data} is in memory, where a sync is free. Name a folder on a disk with --data",
    )
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    programs: dict[str, Command] = {"Onceward": [options.binary, "--version"], **PROGRAMS}
    described = {
        "Hardware": f"{cores} cores of {processor}, {memory:.0f} GiB",
        "System": f"Linux {_version(platform.release())}, {file_system}",
        "Programs": ", ".join(f"{name} {_version(run(ask))}" for name, ask in programs.items()),
    }
    if options.peers:
        lock = tomllib.loads((Path(__file__).parent / "peers/manifest.lock").read_text())
        peers = (crate for crate in lock["package"] if crate["name"] in PEERS)
        described["Peers"] = ", ".join(f"{crate['name']} {crate['version']}" for crate in peers)
    return described


def _version(text: str) -> str:
    found = re.search(r"\d+(\.\d+)+", text)
    return found[0] if found else "of an unknown version"

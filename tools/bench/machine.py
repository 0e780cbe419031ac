"""The hardware and the versions that a run used."""

import os
import platform
import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

from rig import programs
from rig.commands import run
from rig.servers import kafka

from .harness.checks import require
from .options import Options
from .scenarios import trials_of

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
    versions = {
        "Onceward": programs.version(options.binary),
        "nginx": programs.version(programs.find("nginx"), "-v"),
        "PostgreSQL": programs.version(programs.find("postgres")),
        "Redis": programs.version(programs.find("redis-server")),
        "NATS": programs.version(programs.find("nats-server")),
    }
    if any(trial.endswith("-mysql") for trial in trials_of(options.only)):
        versions["MySQL"] = programs.version(programs.find("mysqld"))
    if "publish-kafka" in options.only:
        versions["Kafka"] = kafka.version()
    if "spring" in options.only:
        pom = ElementTree.parse(Path(__file__).parent / "spring/pom.xml")
        versions["Java"] = programs.version(programs.find("java"))
        versions["namastack-outbox"] = pom.findtext(".//{*}namastack.version", "")
    kernel = re.split(r"[^\d.]", platform.release())[0]
    described = {
        "Hardware": f"{cores} cores of {processor}, {memory:.0f} GiB",
        "System": f"Linux {kernel}, {file_system}",
        "Programs": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
    if options.peers:
        lock = tomllib.loads((Path(__file__).parent / "peers/manifest.lock").read_text())
        peers = (crate for crate in lock["package"] if crate["name"] in PEERS)
        described["Peers"] = ", ".join(f"{crate['name']} {crate['version']}" for crate in peers)
    return described

"""Runs Java programs."""

import json
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from . import programs
from .commands import Command
from .ports import LOOPBACK
from .spawn import ProcessSpec

# With these, a JVM needs about half the CPU to start, and is slower once it is warm.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
SPRING_READY_TEXT = b"(process running for "


def command(*arguments: str | Path) -> Command:
    return [programs.find("java"), *arguments]


def jdbc_url(database_url: str) -> str:
    """With the login in it, and with no TLS, so that a relay can read the traffic."""
    url = urlsplit(database_url)
    place = f"{url.hostname}:{url.port}{url.path}?user={url.username}"
    if url.scheme == "mysql":
        plain = "sslMode=DISABLED&allowPublicKeyRetrieval=true"
        return f"jdbc:mysql://{place}&password={url.password}&{plain}"
    return f"jdbc:postgresql://{place}"


def spring_spec(
    jar: Path, port: int, database_url: str, properties: Mapping[str, object], *options: str
) -> ProcessSpec:
    """A Spring Boot web application on a database of `servers.postgres` or `servers.mysql`."""
    properties = {
        "server.address": LOOPBACK,
        "server.port": port,
        "spring.datasource.url": jdbc_url(database_url),
        **properties,
    }
    return ProcessSpec(
        command(*options, "-jar", jar),
        ready_text=SPRING_READY_TEXT,
        # The properties may hold a token, which a command line would show to every user.
        variables={"SPRING_APPLICATION_JSON": json.dumps(properties)},
    )

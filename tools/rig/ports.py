"""Chooses loopback ports."""

import itertools
import random
import socket

from .errors import RigError

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, so that no outgoing connection takes a port while its server is down.
PORTS = range(10_000, 20_000)
# A Redis Cluster node also listens this far above its port.
CLUSTER_BUS_OFFSET = 10_000

# A cycle, so that a port is not chosen again before its server has had time to listen on it.
_candidates = itertools.cycle(random.sample(PORTS, len(PORTS)))


def free_port() -> int:
    for port in itertools.islice(_candidates, len(PORTS)):
        if _is_free(port) and _is_free(port + CLUSTER_BUS_OFFSET):
            return port
    raise RigError("there is no free loopback port")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True

"""Prints a free loopback port that is not yet in the given file, and adds it there."""

import random
import socket
import sys
from pathlib import Path

# Below the ephemeral range, so that no outgoing connection takes the port before its server does.
CANDIDATES = range(10_000, 20_000)
# A Redis Cluster node also listens this far above its port.
CLUSTER_BUS_OFFSET = 10_000
TRIES = 200


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def main() -> None:
    with Path(sys.argv[1]).open("a+") as record:
        record.seek(0)
        taken = {int(line) for line in record}
        for port in random.sample(CANDIDATES, TRIES):
            if port not in taken and is_free(port) and is_free(port + CLUSTER_BUS_OFFSET):
                print(port, file=record)
                print(port)
                return
    sys.exit(f"error: found no free loopback port in {TRIES} tries")


if __name__ == "__main__":
    main()

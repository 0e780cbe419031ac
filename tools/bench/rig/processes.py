"""Child processes: starting them, stopping them, and reading their use of the machine."""

import itertools
import os
import pwd
import random
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .checks import Failure, require, wait_until

Command = Sequence[str | int | Path]

LOOPBACK = "127.0.0.1"
STOP_LIMIT_SECONDS = 30
RUN_LIMIT_SECONDS = 600
LOG_TAIL = 2000

# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
PORTS = range(30_000, 32_768)
_ports = itertools.cycle(random.sample(PORTS, len(PORTS)))


def free_port() -> int:
    for port in itertools.islice(_ports, len(PORTS)):
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port
    raise Failure("there is no free loopback port left")


def run(command: Command, stdin: str = "") -> str:
    words = [str(word) for word in command]
    ended = subprocess.run(
        words, input=stdin, capture_output=True, text=True, timeout=RUN_LIMIT_SECONDS
    )
    require(ended.returncode == 0, f"{Path(words[0]).name} failed: {ended.stderr[-LOG_TAIL:]}")
    return ended.stdout or ended.stderr


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        return self.child.pid

    def failure(self, what: str) -> Failure:
        return Failure(f"{self.log.stem} {what}: {self.log.read_text()[-LOG_TAIL:]}")

    def await_port(self, port: int) -> None:
        def is_listening() -> bool:
            if self.child.poll() is not None:
                raise self.failure("exited")
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        wait_until(f"{self.log.stem} listened", is_listening)

    def output(self) -> str:
        """Waits for the end. The process is not reaped, so that /proc still has its CPU time."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        if ended is None or ended.si_status != 0:
            raise self.failure("failed")
        return self.log.read_text()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        """Of this process and its children, living or not: PostgreSQL has one a connection."""
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                parent, own_and_reaped_ticks = fields[1], fields[11:15]
                if str(self.pid) in (path.parent.name, parent):
                    ticks += sum(map(int, own_and_reaped_ticks))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def started(
    command: Command,
    log: Path,
    stop: signal.Signals = signal.SIGTERM,
    user: pwd.struct_passwd | None = None,
) -> Iterator[Process]:
    with log.open("wb") as output:
        child = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent if user else None,
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
        )
    try:
        yield Process(child, log)
    finally:
        child.send_signal(stop)
        try:
            child.wait(STOP_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()

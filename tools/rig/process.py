"""A child process that logs to a file, and runs for the length of a `with` block."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .commands import QUOTED_CHARACTERS
from .errors import RigError
from .ports import is_listening
from .spawn import START_LIMIT_SECONDS, STOP_LIMIT_SECONDS, ProcessSpec, spawn
from .waiting import poll


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        return self.child.pid

    def is_running(self) -> bool:
        return self.child.poll() is None

    def wait_until(self, what: str, condition: Callable[[], bool]) -> None:
        """Waits for a step of the start-up. `what` names it for errors, as "was ready" does."""

        def holds() -> bool:
            if not self.is_running():
                raise error_with_log(self.log, f"exited before it {what}")
            return condition()

        if not poll(holds, START_LIMIT_SECONDS):
            raise error_with_log(self.log, f"took over {START_LIMIT_SECONDS} s until it {what}")

    def wait_until_ready(self, spec: ProcessSpec) -> None:
        if spec.ready_text:
            self.wait_until("was ready", lambda: spec.ready_text in self.log.read_bytes())
        if port := spec.ready_port:
            self.wait_until("listened", lambda: is_listening(port))

    def output(self) -> str:
        """Waits for a successful exit. The child is not reaped, so /proc keeps its CPU time."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        if ended is None or ended.si_status != 0:
            raise error_with_log(self.log, "failed")
        return self.log.read_text()


@contextmanager
def started(spec: ProcessSpec, log: Path) -> Iterator[Process]:
    """Yields the process once it is ready. Messages call it by its log's name."""
    with launched(spec, log) as process:
        process.wait_until_ready(spec)
        yield process


@contextmanager
def launched(spec: ProcessSpec, log: Path) -> Iterator[Process]:
    """As `started`, but yields at once, so that several servers can start together."""
    with log.open("wb") as output:
        process = Process(spawn(spec, stdout=output, stderr=output), log)
    try:
        yield process
    finally:
        stop(process.child, spec.stop_signal)


def stop(child: subprocess.Popen[bytes], stop_signal: signal.Signals) -> None:
    """Kills the child if the signal does not end it in time."""
    child.send_signal(stop_signal)
    try:
        child.wait(STOP_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def error_with_log(log: Path, problem: str) -> RigError:
    tail = log.read_text(errors="replace")[-QUOTED_CHARACTERS:]
    return RigError(f"{log.stem} {problem}. Its log ends:\n{tail}")

"""Runs a command in a process group of its own, so that its descendants are stopped with it."""

import os
import signal
import subprocess

from .spawn import STOP_LIMIT_SECONDS, ProcessSpec, spawn
from .waiting import poll


def run_in_group(spec: ProcessSpec) -> int:
    """Returns the exit status, as a shell would give it."""
    leader = spawn(spec, process_group=0)
    try:
        status = leader.wait()
    finally:
        _signal_group(leader, spec.stop_signal)
        if not poll(lambda: not _signal_group(leader, 0), STOP_LIMIT_SECONDS):
            _signal_group(leader, signal.SIGKILL)
    return status if status >= 0 else 128 - status


def _signal_group(leader: subprocess.Popen[bytes], number: int) -> bool:
    """False if the group is empty."""
    leader.poll()  # A leader that has exited stays in the group until it is reaped.
    try:
        os.killpg(leader.pid, number)
    except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
        return False
    return True

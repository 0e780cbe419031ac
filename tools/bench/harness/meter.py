"""Measures the CPU time that processes spend on each operation."""

from rig.process import Process
from rig.usage import cpu_seconds


class Meter:
    """Counts from its creation. A process that is None, such as SQLite's server, is left out."""

    def __init__(self, processes: dict[str, Process | None]) -> None:
        self._processes = {name: process for name, process in processes.items() if process}
        self._before = {name: cpu_seconds(process.pid) for name, process in self._processes.items()}

    def cpu_per(self, operations: int, **started_since: Process) -> dict[str, float]:
        """Microseconds for one operation, by process."""
        return {
            name: (cpu_seconds(process.pid) - self._before.get(name, 0)) * 1e6 / max(operations, 1)
            for name, process in (self._processes | started_since).items()
        }

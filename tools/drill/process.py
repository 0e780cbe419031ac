"""Child processes: started, watched through their output, signalled and stopped."""

import asyncio
import contextlib
import os
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import Callable, Sequence
from pathlib import Path

from .wire import DrillError

START_LIMIT_SECONDS = 60.0
MAX_LOG_BYTES = 32 << 20
# In the words of Linux, SQLite and Redis, on a full disk and under a size limit.
DISK_ERRORS = (
    b"No space left",
    b"File too large",
    b"disk is full",
    b"disk I/O error",
    b"AOF write error",
)


async def wait_until(holds: Callable[[], object], limit: float) -> bool:
    deadline = time.monotonic() + limit
    while not holds():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(0.02)
    return True


async def run(*command: str | Path) -> str:
    """Runs a command that is expected to work, and gives its output."""
    process = await asyncio.create_subprocess_exec(
        *command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, cwd="/"
    )
    output, errors = await process.communicate()
    if process.returncode:
        raise DrillError(f"{' '.join(map(str, command))} failed: {errors.decode().strip()}")
    return output.decode()


class Service:
    """A server that can be run again and again. It is ready once it has printed `ready_text`."""

    ready_text: bytes
    stop_signal = signal.SIGKILL

    def __init__(self, log: Path, command: Sequence[str | Path], user: Sequence[str] = ()) -> None:
        self.name = log.stem
        self.log = log
        self.user = user
        # Not even a drill that is killed outright leaves a server behind.
        self.command = ["setpriv", *user, "--pdeathsig", "KILL", *command]
        self.process: asyncio.subprocess.Process | None = None
        self.is_ready = False
        self.starts = 0
        self.disk_errors = 0
        self.panics = 0
        self.own_exits: list[int] = []
        self._was_told_to_exit = False
        self._watcher: asyncio.Task[int] | None = None
        self._keeper: asyncio.Task[None] | None = None

    def on_ready(self, line: bytes) -> None:
        """`line` is the one with `ready_text` in it."""

    async def launch(self, **variables: str) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ONCEWARD_")}
        self._was_told_to_exit = False
        self.process = await asyncio.create_subprocess_exec(
            *self.command,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            cwd="/",
            env={**inherited, "LC_ALL": "C", **variables},
            start_new_session=True,
            # SIGXFSZ stays ignored, so that a write past a size limit fails as on a full disk.
            restore_signals=False,
        )
        self._watcher = asyncio.create_task(self._watch(self.process))

    async def start(self, **variables: str) -> None:
        await self.launch(**variables)
        await wait_until(lambda: self.is_ready or self.has_exited(), START_LIMIT_SECONDS)
        if not self.is_ready:
            raise DrillError(f"{self.name} did not start:\n{self.log.read_text()[-2000:]}")

    def has_exited(self) -> bool:
        return self._watcher is None or self._watcher.done()

    async def exit_status(self) -> int:
        assert self._watcher
        return await asyncio.shield(self._watcher)

    def keep_alive(self) -> None:
        """Starts it again whenever it exits, as a supervisor would."""
        self._keeper = asyncio.create_task(self._restart_for_ever())

    def send(self, number: signal.Signals) -> None:
        if self.process and self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.process.pid, number)

    def kill(self) -> None:
        """Ends it with no chance to tidy up."""
        self._was_told_to_exit = True
        self.is_ready = False
        self.send(self.stop_signal)

    async def stop(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        if self._watcher:
            self.kill()
            await self.exit_status()

    def resident_bytes(self) -> int:
        assert self.process
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    async def _restart_for_ever(self) -> None:
        while True:
            await self.exit_status()
            await asyncio.sleep(0.1)
            await self.launch()

    async def _watch(self, process: asyncio.subprocess.Process) -> int:
        assert process.stdout
        unfinished = b""
        with self.log.open("ab", buffering=0) as log:
            while chunk := await process.stdout.read(1 << 16):
                if log.tell() < MAX_LOG_BYTES:
                    log.write(chunk)
                lines, _, unfinished = (unfinished + chunk).rpartition(b"\n")
                self._read(lines)
        was_ready, self.is_ready = self.is_ready, False
        status = await process.wait()
        if was_ready:
            self.own_exits.append(status)
        return status

    def _read(self, lines: bytes) -> None:
        self.disk_errors += any(text in lines for text in DISK_ERRORS)
        self.panics += lines.count(b"panicked at")
        if self.ready_text in lines and not self._was_told_to_exit:
            self.on_ready(next(line for line in lines.splitlines() if self.ready_text in line))
            self.is_ready = True
            self.starts += 1

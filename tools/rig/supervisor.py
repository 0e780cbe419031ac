"""A server that is killed and restarted many times, under asyncio."""

import asyncio
import math
import os
import signal
import subprocess
from pathlib import Path

from .process import error_with_log
from .spawn import START_LIMIT_SECONDS, ProcessSpec, spawn
from .waiting import poll_async

MAX_LOG_BYTES = 32 << 20
RESTART_PAUSE_SECONDS = 0.1


class Supervisor:
    """The server is ready once it has printed its spec's `ready_text`.

    Its output reaches the log through a pipe, which works even while it may write to no file.
    """

    def __init__(self, spec: ProcessSpec, log: Path) -> None:
        self.spec = spec
        self.log = log
        self.name = log.stem
        self.is_ready = False
        # The status of each exit that came after it was ready, and that `kill` did not cause.
        self.unexpected_exits: list[int] = []
        self._child: subprocess.Popen[bytes] | None = None
        self._was_killed = False
        self._watcher: asyncio.Task[int] | None = None
        self._restarter: asyncio.Task[None] | None = None

    def on_output(self, lines: bytes) -> None:
        """For subclasses. Called with whole lines, as they are printed."""

    def on_ready(self, line: bytes) -> None:
        """For subclasses. `line` is the one that contains `ready_text`."""

    @property
    def pid(self) -> int | None:
        """None unless the server is running."""
        return self._child.pid if self._child and self._child.poll() is None else None

    def launch(self, **variables: str) -> None:
        """Starts the server, and does not wait until it is ready."""
        # The caller's own ONCEWARD_ variables would override the server's config.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ONCEWARD_")}
        self._was_killed = False
        self._child = spawn(
            self.spec,
            {**inherited, "LC_ALL": "C", **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            start_new_session=True,
            # SIGXFSZ stays ignored, so that a write past a size limit fails as on a full disk.
            restore_signals=False,
        )
        self._watcher = asyncio.create_task(self._watch(self._child))

    async def start(self) -> None:
        self.launch()
        await poll_async(lambda: self.is_ready or self._has_exited(), START_LIMIT_SECONDS)
        if not self.is_ready:
            raise error_with_log(self.log, "did not start")

    async def exit_status(self) -> int:
        assert self._watcher
        return await asyncio.shield(self._watcher)

    def keep_alive(self) -> None:
        """Restarts the server whenever it exits, until `stop`."""
        self._restarter = asyncio.create_task(self._restart_for_ever())

    def send(self, number: signal.Signals) -> None:
        if self._child:
            self._child.send_signal(number)

    def kill(self) -> None:
        """Sends the spec's `stop_signal`, and does not wait."""
        self._was_killed = True
        self.is_ready = False
        self.send(self.spec.stop_signal)

    async def stop(self) -> None:
        if self._restarter:
            self._restarter.cancel()
            await asyncio.wait([self._restarter])
        if self._watcher:
            self.kill()
            await self.exit_status()

    def _has_exited(self) -> bool:
        return self._watcher is None or self._watcher.done()

    async def _restart_for_ever(self) -> None:
        while True:
            await self.exit_status()
            await asyncio.sleep(RESTART_PAUSE_SECONDS)
            self.launch()

    async def _watch(self, child: subprocess.Popen[bytes]) -> int:
        output = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(output), child.stdout
        )
        unfinished = b""
        with self.log.open("ab", buffering=0) as log:
            while chunk := await output.read(1 << 16):
                if log.tell() < MAX_LOG_BYTES:
                    log.write(chunk)
                lines, _, unfinished = (unfinished + chunk).rpartition(b"\n")
                self._read(lines)
        was_ready, self.is_ready = self.is_ready, False
        await poll_async(lambda: child.poll() is not None, math.inf)
        if was_ready:
            self.unexpected_exits.append(child.wait())
        return child.wait()

    def _read(self, lines: bytes) -> None:
        self.on_output(lines)
        text = self.spec.ready_text
        if text and text in lines and not self._was_killed:
            self.on_ready(next(line for line in lines.splitlines() if text in line))
            self.is_ready = True

"""Keeps `onceward serve` running beside the application."""

import contextlib
import json
import logging
import os
import secrets
import subprocess
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import IO, Any

from .. import values
from ..errors import NodeError
from ..threads import spawn
from ..values import Duration
from .binary import command

_log = logging.getLogger("onceward.node")

_START_SECONDS, _STOP_SECONDS = 180, 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_SHORTEST_SECRET = 16
_LEVELS = {"ERROR": logging.ERROR, "WARN": logging.WARNING, "INFO": logging.INFO}

_lifelines: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


@dataclass(frozen=True, kw_only=True)
class Child:
    """The settings of the Onceward that a worker starts when it is given no `url`."""

    port: int = 0
    """The port of the console and the admin API, on loopback. The default is a free one."""
    operators: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each name that may sign in to the console, with its secret."""
    lease: Duration = "30s"
    namespace: str | None = None
    migrate: bool = True
    """Whether the child brings the schema up to date. If not, it only checks it."""
    binary: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        values.duration("lease", self.lease)
        for name, secret in self.operators.items():
            if len(secret.strip()) < _SHORTEST_SECRET:
                raise ValueError(
                    f"The secret of {name} needs {_SHORTEST_SECRET} characters or more."
                )


class ChildNode:
    def __init__(self, settings: Child, database_url: Callable[[], str]) -> None:
        self.url = ""
        self.token = secrets.token_hex(32)
        self._settings = settings
        self._database_url = database_url
        self._stopping = threading.Event()
        self._launching = threading.Lock()

    def start(self) -> None:
        """Returns when the child is listening. Only this first start can fail."""
        self._launch()
        spawn("child", self._supervise)

    def stop(self) -> None:
        with self._launching:
            self._stopping.set()
            self._process.stop()

    def _launch(self) -> None:
        serve = ("serve", "--json", "--until-stdin-closes", "--log-format", "json")
        with command(self._settings.binary, self._config(), *serve) as (arguments, variables):
            with self._launching:
                if self._stopping.is_set():
                    return
                self._process = _Process(arguments, variables)
            self.url = self._process.await_url()
        _log.info(
            "Onceward runs as process %d, with its console at %s", self._process.pid, self.url
        )

    def _config(self) -> dict[str, Any]:
        settings = self._settings
        tokens = [{"name": "application", "role": "worker", "secret": self.token}]
        for name, secret in settings.operators.items():
            tokens.append({"name": name, "role": "operator", "secret": secret})
        return {
            # Asked for each time, since its password may have been rotated.
            "database": self._database_url(),
            "migrate": settings.migrate,
            "lease": values.duration_text("lease", settings.lease),
            **({"namespace": settings.namespace} if settings.namespace else {}),
            "admin": {"listen": f"127.0.0.1:{settings.port}", "tokens": tokens},
        }

    def _supervise(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            since = time.monotonic()
            status = self._process.wait()
            if time.monotonic() - since > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            if self._stopping.wait(pause):
                return
            pause = min(2 * pause, _LONGEST_PAUSE)
            _log.warning("Onceward ended with status %d, and is being started again", status)
            self._process.stop()
            try:
                self._launch()
            except Exception as error:
                _log.error("%s", error)


class _Process(subprocess.Popen[bytes]):
    """It ends when its standard input closes, as that does when this process is killed."""

    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def __init__(self, arguments: list[str], variables: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        # In a session of its own, so that after a Ctrl-C it is still there for the last reports.
        super().__init__(
            arguments, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        _lifelines.add(self.stdin)
        self._complaints: deque[str] = deque(maxlen=20)
        self._logging = spawn("log", self._pass_log_on)

    def await_url(self) -> str:
        limit = threading.Timer(_START_SECONDS, self.kill)
        limit.start()
        try:
            return str(json.loads(self.stdout.readline())["admin"])
        except BaseException as error:
            self.stop()
            if not isinstance(error, ValueError):
                raise
            self._logging.join(_STOP_SECONDS)
            raise NodeError(f"Onceward did not start. {' '.join(self._complaints)}") from None
        finally:
            limit.cancel()

    def stop(self) -> None:
        self.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(_STOP_SECONDS)
        self.kill()
        self.wait()
        self.stdout.close()

    def _pass_log_on(self) -> None:
        with self.stderr:
            for line in self.stderr:
                text = line.decode(errors="replace").strip()
                try:
                    record = json.loads(text)
                    level, message = record.pop("level"), record.pop("message", "")
                except (ValueError, LookupError, AttributeError, TypeError):
                    level, message, record = "WARN", text, {}
                record.pop("timestamp", None)
                text = f"{message} {json.dumps(record)}" if record else message
                _log.log(_LEVELS.get(level, logging.DEBUG), "%s", text)
                if level in ("WARN", "ERROR"):
                    self._complaints.append(text)


def _drop_lifelines() -> None:
    """A forked process would otherwise keep the child alive after its parent has gone."""
    for lifeline in _lifelines:
        lifeline.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_lifelines)

"""What trials share: the options, one PostgreSQL, the large stores, and the CPU meter."""

import shlex
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar, cast

from ..options import Options
from . import postgres, redis
from .clones import Database
from .postgres import Postgres
from .processes import STOP_LIMIT_SECONDS, Process
from .redis import Redis
from .sqlite import Sqlite

DatabaseKind = Literal["sqlite", "postgres"]
StoreKind = DatabaseKind | Literal["redis", "synced-redis", "cluster"]
Store = Database | Redis
Kept = TypeVar("Kept")


@dataclass
class Sample:
    """One trial's figures by name, and each process's CPU microseconds an operation."""

    figures: dict[str, float]
    cpu: dict[str, float] = field(default_factory=dict)


class Meter:
    def __init__(self, processes: dict[str, Process | None]) -> None:
        self._processes = {name: process for name, process in processes.items() if process}
        self._before = {name: process.cpu_seconds() for name, process in self._processes.items()}

    def cpu_per(self, operations: int, **started_since: Process) -> dict[str, float]:
        return {
            name: (process.cpu_seconds() - self._before.get(name, 0)) * 1e6 / max(operations, 1)
            for name, process in (self._processes | started_since).items()
        }


class Lab:
    def __init__(self, options: Options, root: Path, whole_run: ExitStack) -> None:
        self.options = options
        self._root = root
        self._whole_run = whole_run
        self._kept: dict[str, object] = {}
        self._trial_name = ""
        self._scope = whole_run

    @contextmanager
    def trial(self, name: str) -> Iterator[None]:
        """Folders and stores that are made inside last until its end."""
        self._trial_name = name
        with ExitStack() as self._scope:
            yield

    def keep(self, name: str, make: Callable[[], Kept]) -> Kept:
        """Makes something once. The folders and stores that it makes last for the whole run."""
        if name not in self._kept:
            scope, self._scope = self._scope, self._whole_run
            try:
                self._kept[name] = make()
            finally:
                self._scope = scope
        return cast(Kept, self._kept[name])

    def folder(self) -> Path:
        return Path(self._scope.enter_context(tempfile.TemporaryDirectory(dir=self._root)))

    @cached_property
    def _postgres_server(self) -> Postgres:
        folder = Path(tempfile.mkdtemp(dir=self._root))
        return self._whole_run.enter_context(postgres.server(folder))

    def postgres(self) -> Postgres:
        return self._scope.enter_context(self._postgres_server.copy())

    def database(self, kind: DatabaseKind) -> Database:
        return self.postgres() if kind == "postgres" else Sqlite(self.folder())

    def copy(self, database: Database) -> Database:
        if isinstance(database, Sqlite):
            return database.copy(self.folder())
        copy = self._scope.enter_context(database.copy())
        copy.rows("CHECKPOINT")
        return copy

    def store(self, kind: StoreKind) -> Store:
        if kind == "sqlite" or kind == "postgres":
            return self.database(kind)
        if kind == "cluster":
            return self._scope.enter_context(redis.cluster_of_one(self.folder()))
        return self._scope.enter_context(redis.server(self.folder(), synced=kind == "synced-redis"))

    @contextmanager
    def observed(self, onceward: Process | None) -> Iterator[None]:
        """Runs the command of --during, if there is one and the subject is Onceward."""
        if not (self.options.during and onceward):
            yield
            return
        command = self.options.during.replace("{pid}", str(onceward.pid))
        observer = subprocess.Popen(shlex.split(command.replace("{trial}", self._trial_name)))
        try:
            yield
        finally:
            observer.send_signal(signal.SIGINT)
            try:
                observer.wait(STOP_LIMIT_SECONDS)
            finally:
                observer.kill()

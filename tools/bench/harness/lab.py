"""Gives the trials their options, folders and stores, and removes those when they are done."""

import shlex
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar, cast

from rig.process import Process, stop
from rig.spawn import ProcessSpec, spawn
from rig.users import make_run_folder

from ..options import Options
from . import mysql, postgres, redis
from .clones import Database
from .mysql import Mysql
from .postgres import Postgres
from .redis import Redis
from .sqlite import Sqlite

DatabaseKind = Literal["sqlite", "postgres"]
StoreKind = DatabaseKind | Literal["mysql", "redis", "synced-redis", "cluster"]
Store = Database | Mysql | Redis
Kept = TypeVar("Kept")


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
        """The folders and stores that are made in this block are removed at its end."""
        self._trial_name = name
        with ExitStack() as self._scope:
            yield

    def keep(self, name: str, make: Callable[[], Kept]) -> Kept:
        """Calls `make` once for each name. Its folders and stores last for the whole run."""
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
        folder = make_run_folder("postgres.", self._root)
        return self._whole_run.enter_context(postgres.server(folder))

    def postgres(self) -> Postgres:
        return self._scope.enter_context(self._postgres_server.copy())

    @cached_property
    def _mysql_server(self) -> Mysql:
        return self._whole_run.enter_context(mysql.server(make_run_folder("mysql.", self._root)))

    def mysql(self) -> Mysql:
        return self._scope.enter_context(self._mysql_server.new_database())

    def database(self, kind: DatabaseKind) -> Database:
        return self.postgres() if kind == "postgres" else Sqlite(self.folder())

    def copy(self, database: Database) -> Database:
        if isinstance(database, Sqlite):
            return database.copy(self.folder())
        copy = self._scope.enter_context(database.copy())
        copy.rows("CHECKPOINT")
        return copy

    def redis(self, synced: bool = False) -> Redis:
        return self._scope.enter_context(redis.server(self.folder(), synced=synced))

    def store(self, kind: StoreKind) -> Store:
        if kind == "sqlite" or kind == "postgres":
            return self.database(kind)
        if kind == "mysql":
            return self.mysql()
        if kind == "cluster":
            return self._scope.enter_context(redis.cluster_of_one(self.folder()))
        return self.redis(synced=kind == "synced-redis")

    @contextmanager
    def profiling(self, onceward: Process | None) -> Iterator[None]:
        """Runs the command of --during, if there is one. `onceward` is None for a baseline."""
        if not (self.options.during and onceward):
            yield
            return
        command = self.options.during.replace("{pid}", str(onceward.pid))
        spec = ProcessSpec(
            shlex.split(command.replace("{trial}", self._trial_name)), stop_signal=signal.SIGINT
        )
        profiler = spawn(spec)
        try:
            yield
        finally:
            stop(profiler, spec.stop_signal)

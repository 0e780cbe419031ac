"""Finds installed programs, including those that Debian, Homebrew or micromamba keep off PATH."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .errors import RigError

REPOSITORY = Path(__file__).parents[2]
# scripts/lib/servers.sh installs here with micromamba.
TEST_TOOLS = REPOSITORY / "target/test-tools"
POSTGRES_PROGRAMS = ("initdb", "postgres", "psql", "pgbench")
RABBITMQ_PROGRAMS = ("rabbitmq-server", "epmd")
MYSQL_PROGRAMS = ("mysqld", "mysql", "mysqldump", "mysqlslap")
MARIADB_PROGRAMS = ("mariadbd", "mariadb-install-db")


def find(name: str) -> Path:
    found = shutil.which(name, path=search_path(name))
    if not found:
        raise RigError(f"{name} was not found. Install it, or put it on PATH.")
    return Path(found).absolute()


def search_path(name: str) -> str:
    """PATH, with the other folders in which this program may be."""
    path = os.environ.get("PATH", os.defpath)
    folders: list[str | Path]
    if name in POSTGRES_PROGRAMS:
        folders = [_postgres_folder(), path]
    elif name in RABBITMQ_PROGRAMS:
        # These come first, because the rabbitmq-server on Debian's PATH switches user and then
        # ignores the folders that it is given.
        folders = [TEST_TOOLS / "rabbitmq/bin", "/usr/lib/rabbitmq/bin", path, *_homebrew("sbin")]
    elif name in MYSQL_PROGRAMS:
        folders = [_mysql_folder()]
    elif name in MARIADB_PROGRAMS:
        folders = [path, "/usr/sbin", *_homebrew("opt/mariadb@10.11/bin")]
    elif name == "valkey-server":
        folders = [path, TEST_TOOLS / "valkey/bin", *_homebrew("opt/valkey/bin")]
    else:
        # Debian puts several servers in /usr/sbin, which is not on an ordinary user's PATH.
        folders = [path, "/usr/sbin"]
    return os.pathsep.join(map(str, folders))


def version(program: Path, flag: str = "--version") -> str:
    ended = subprocess.run([program, flag], capture_output=True, text=True, check=False)
    found = re.search(r"\d+(\.\d+)+", ended.stdout + ended.stderr)
    if ended.returncode != 0 or not found:
        raise RigError(f"`{program} {flag}` printed no version: {ended.stderr}")
    return found[0]


@cache
def _postgres_folder() -> Path:
    """One folder for all of PostgreSQL's programs, so that their versions match."""
    # A link on PATH may lack the programs that sit beside its target.
    on_path = [Path(initdb).resolve().parent] if (initdb := shutil.which("initdb")) else []
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin"),
        key=lambda folder: [int(number) for number in re.findall(r"\d+", folder.parent.name)],
        reverse=True,
    )
    for folder in [*on_path, *_homebrew("opt/postgresql@17/bin"), *debian]:
        if all(os.access(folder / name, os.X_OK) for name in ("initdb", "postgres")):
            return folder
    raise RigError("PostgreSQL was not found. Install it, or put its initdb on PATH.")


@cache
def _mysql_folder() -> Path:
    """Not from PATH, where `mysqld` is often MariaDB's, or older than 8.4."""
    for folder in [TEST_TOOLS / "mysql/bin", *_homebrew("opt/mysql@8.4/bin")]:
        if os.access(folder / "mysqld", os.X_OK):
            return folder
    raise RigError(f"MySQL was not found. Install 8.4 or later into {TEST_TOOLS / 'mysql'}.")


@cache
def _homebrew(folder: str) -> list[Path]:
    """The folder under Homebrew's prefix, or nothing if there is no Homebrew."""
    if not shutil.which("brew"):
        return []
    return [Path(subprocess.check_output(["brew", "--prefix"], text=True).strip(), folder)]

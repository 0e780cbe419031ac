"""MySQL and MariaDB, with the binary log on and every commit synced.

Besides `root` there is an ordinary user, who has no global privileges. It owns the databases whose
names start with `onceward_`.
"""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from .. import programs
from ..certificates import Certificates
from ..commands import Command, run
from ..ports import LOOPBACK
from ..spawn import ProcessSpec

Flavour = Literal["mysql", "mariadb"]

USER = "onceward"
# For both users. The server listens on loopback only.
PASSWORD = "test-password"
DATABASE = "onceward_test"
# The server runs this at each start, and takes one statement on each line.
ACCOUNTS = f"""\
CREATE USER IF NOT EXISTS root@'%' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
CREATE USER IF NOT EXISTS {USER}@'%' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON `onceward\\_%`.* TO {USER}@'%' WITH GRANT OPTION;
CREATE DATABASE IF NOT EXISTS {DATABASE};
"""


def initialise(folder: Path, flavour: Flavour = "mysql") -> None:
    """Creates `folder`, which holds the data. It may be copied, to start a second server."""
    (folder / "tmp").mkdir(parents=True)
    (folder / "accounts.sql").write_text(ACCOUNTS)
    if flavour == "mysql":
        run([programs.find("mysqld"), *_common_options(folder), "--initialize-insecure"])
    else:
        # This gives root@localhost a login by socket only, and makes no anonymous users.
        run([programs.find("mariadb-install-db"), *_common_options(folder), "--skip-test-db"])


def spec(folder: Path, port: int, flavour: Flavour = "mysql", **settings: str | int) -> ProcessSpec:
    own_settings: dict[Flavour, dict[str, str | int]] = {
        "mysql": {"mysqlx": "OFF", "collation_server": "utf8mb4_0900_ai_ci"},
        # These are MySQL's defaults.
        "mariadb": {"log_bin": "binlog", "sync_binlog": 1},
    }
    options = {
        "port": port,
        "bind_address": LOOPBACK,
        "skip_name_resolve": "ON",
        # The makers' default today, which conda-forge's MySQL and MariaDB 10.11 do not have.
        "character_set_server": "utf8mb4",
        # The server would otherwise share these two with the system's own.
        "socket": folder / "socket",
        "pid_file": folder / "pid",
        "init_file": folder / "accounts.sql",
        **own_settings[flavour],
        **settings,
    }
    program = programs.find("mysqld" if flavour == "mysql" else "mariadbd")
    return ProcessSpec(
        [program, *_common_options(folder), *(f"--{k}={v}" for k, v in options.items())],
        ready_text=b"ready for connections",
    )


def tls_settings(tls: Certificates) -> dict[str, str]:
    """Without these, MySQL offers TLS with a certificate that it signs itself."""
    return {
        "ssl_ca": str(tls.authority),
        "ssl_cert": str(tls.server),
        "ssl_key": str(tls.server_key),
    }


def url(port: int, database: str = DATABASE, user: str = USER) -> str:
    return f"mysql://{user}:{PASSWORD}@{LOOPBACK}:{port}/{database}"


def client(database_url: str) -> Command:
    """The password goes in the variable MYSQL_PWD."""
    parts = urlsplit(database_url)
    return [
        programs.find("mysql"),
        "--no-defaults",
        *(f"-h{parts.hostname}", f"-P{parts.port}", f"-u{parts.username}"),
        parts.path.removeprefix("/"),
    ]


def query(database_url: str, script: str) -> list[list[str]]:
    """Runs the statements one by one, and returns the rows of them all."""
    plain = ("--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4")
    password = {"MYSQL_PWD": urlsplit(database_url).password or ""}
    output = run([*client(database_url), *plain], stdin=script, variables=password)
    return [line.split("\t") for line in output.splitlines()]


def _common_options(folder: Path) -> list[str]:
    # The server runs as root only if it is told to.
    as_root = ["--user=root"] if os.geteuid() == 0 else []
    # At its start, MariaDB deletes the temporary tables that it finds, even another server's.
    return ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}/tmp", *as_root]

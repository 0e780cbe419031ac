"""PgBouncer in front of a PostgreSQL. Every setting that is not here keeps its default."""

from pathlib import Path

from .. import programs, users
from ..ports import LOOPBACK
from ..spawn import ProcessSpec

CONFIG = """\
[databases]
* = host={host} port={postgres_port}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {auth_file}
pool_mode = {pool_mode}
"""


def spec(folder: Path, port: int, postgres_port: int, pool_mode: str) -> ProcessSpec:
    """Creates `folder`, and writes the config there."""
    folder.mkdir(mode=0o700)
    config, auth_file = folder / "pgbouncer.ini", folder / "users"
    auth_file.write_text('"postgres" ""\n')
    config.write_text(
        CONFIG.format(
            host=LOOPBACK,
            port=port,
            postgres_port=postgres_port,
            auth_file=auth_file,
            pool_mode=pool_mode,
        )
    )
    users.give_to_unprivileged(folder, config, auth_file)
    return ProcessSpec(
        [programs.find("pgbouncer"), config], ready_text=b"process up", user=users.unprivileged()
    )

"""Onceward's schema in the application's database. The binary holds its SQL."""

import subprocess
from os import PathLike

from .db.dialect import Statement
from .db.pool import Pool
from .errors import SchemaError
from .node.binary import command

# The binary waits up to two minutes for another's migration, and one for busy tables.
_MIGRATE_SECONDS = 600
_MAX_SWEEPS = 1000


def migrate(binary: str | PathLike[str] | None, database_url: str) -> None:
    with command(binary, {"database": database_url}, "migrate") as (arguments, variables):
        done = subprocess.run(
            arguments, env=variables, capture_output=True, text=True, timeout=_MIGRATE_SECONDS
        )
    if done.returncode:
        raise SchemaError(f"Cannot migrate Onceward's schema. {done.stderr.strip()}")


def check(pool: Pool) -> None:
    dialect = pool.dialect
    query = f"SELECT max(version), max(oldest_reader) FROM {dialect.table('migrations')}"
    try:
        ((installed, oldest_reader),) = pool.run(Statement(query))
    except Exception as error:
        if not dialect.is_missing_table(error):
            raise
        installed = oldest_reader = None
    if (installed or 0) < dialect.schema_version:
        raise SchemaError(
            f"Onceward's schema is {f'version {installed}' if installed else 'missing'}, and this"
            f" library needs version {dialect.schema_version}. Run `onceward migrate`."
        )
    # Migrations only add, so a later version will do, unless it says otherwise.
    if oldest_reader > dialect.schema_version:
        raise SchemaError(
            f"Onceward's schema is version {installed}, which this library is too old for."
        )


def sweep(pool: Pool) -> None:
    for _ in range(_MAX_SWEEPS):
        if not pool.call("sweep")[0]:
            return

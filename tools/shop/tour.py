"""Runs the shop for a person, and says what to try."""

import shlex

from drill.report import say
from rig.ports import LOOPBACK, free_port
from rig.servers import mysql

from .stack import DATABASE, MEMBER, PASSWORD, Stack

TOUR = """
The shop is running. In another shell:

  order() {{ curl -i {shop}/orders -u {login} -H "Idempotency-Key: $1" \\
    -H 'Content-Type: application/json' -d '{{"amount": 12000}}'; }}

  # Order twice under one key. The second answer is a replay of the first.
  order first; order first

  # Have the provider give the next points and then lose its answer, and order again.
  curl {provider}/_sandbox/faults -d '{{"service": "provider", "when": "after", "action": "drop"}}'
  order second

  # After a few seconds: two settlements, and three calls of which two gave points.
  {client} 'TABLE settlements'
  curl {provider}/_sandbox/calls
  {binary} effects list --database {database}

The shop's log is {log}. Ctrl-C stops everything, and deletes the data."""


async def run(stack: Stack) -> bool:
    port, database = free_port(), stack.database.url(DATABASE).partition("?")[0]
    client = ["psql", database, "-c"]
    if stack.kind == "mysql":
        client = [f"MYSQL_PWD={mysql.PASSWORD}", *map(str, mysql.client(database)), "-e"]
    shop = await stack.start_shop(port, database, {})
    places = {
        "shop": f"http://{LOOPBACK}:{port}",
        "login": f"{MEMBER}:{PASSWORD}",
        "provider": stack.sandbox.provider.url,
        "database": database,
        "client": shlex.join(client),
        "binary": stack.binary,
        "log": shop.log,
    }
    say(TOUR.format_map(places))
    say(f"The shop exited with status {await shop.exit_status()}.")
    return False

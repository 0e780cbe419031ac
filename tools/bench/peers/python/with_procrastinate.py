"""Drains coupons with procrastinate. With the argument `migrate`, it installs its schema."""

import os
import sys

import procrastinate
from sender import send

CONNECTIONS = 20

connector = procrastinate.PsycopgConnector(
    conninfo=os.environ["DATABASE_URL"], max_size=CONNECTIONS
)
app = procrastinate.App(connector=connector)


@app.task(name="coupon")
async def give(event_id: str, member: str, value: int) -> None:
    await send(f"coupon:{event_id}", member, value)


if sys.argv[1:] == ["migrate"]:
    with app.open():
        app.schema_manager.apply_schema()
else:
    app.run_worker(concurrency=int(os.environ["CONCURRENCY"]))

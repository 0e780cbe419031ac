"""Settles a paid order once. Usage: order_paid.py EVENT_ID MEMBER AMOUNT"""

import os
import sys
from fractions import Fraction

import psycopg
from psycopg.rows import scalar_row
from psycopg.types.json import Jsonb


def settle(db: psycopg.Connection[object], event_id: str, member: str, amount: int) -> str:
    """Acknowledge the message once this returns: by then it has committed."""
    with db.transaction():
        if not db.execute("SELECT onceward.receive('settlement', %s)", [event_id]).fetchone():
            return "duplicate"

        # Toward zero, unlike //, so that a refund takes back what its order gave.
        points = int(Fraction(amount, 100))
        # Post first: a refusal commits too, so that it stands when the event comes again.
        posted = db.execute(
            "SELECT onceward.post('point', %s, %s, %s)", [event_id, member, points]
        ).fetchone()
        if posted == "conflict":
            raise ValueError(f"{event_id} was posted with another member or amount")
        if posted == "refused":
            return "refused"

        db.execute("INSERT INTO settlements VALUES (%s, %s, %s)", [event_id, member, amount])
        receipt = Jsonb({"member": member, "points": points})
        enqueued = db.execute("SELECT onceward.enqueue('receipt', %s, %s)", [event_id, receipt])
        if enqueued.fetchone() == "conflict":
            raise ValueError(f"{event_id} already has another receipt")
        return "processed"


if __name__ == "__main__":
    url = os.environ["DATABASE_URL"]
    with psycopg.connect(url, autocommit=True, row_factory=scalar_row) as connection:
        print(settle(connection, sys.argv[1], sys.argv[2], int(sys.argv[3])))

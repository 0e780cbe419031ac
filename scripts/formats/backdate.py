"""Moves saved stores ten years into the past.

The tests then show today that they still work after years, and pass on a machine whose clock is
behind. A time is any whole number that falls around now; those that are a century off stay.
"""

import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

Cell = str | bytes | int | float | None

AGE = timedelta(days=3650)
AROUND_SECONDS = 2 * 24 * 60 * 60
# Times are in milliseconds, and fences in microseconds.
SCALES = (1000, 1_000_000)
# After an @, a time is part of an event's id.
NUMBER = re.compile(r"(?<![\w@])\d{13,16}(?!\w)")
DATE = re.compile(r"\d{4}-\d\d-\d\d(?=T[\d:.]+Z)")


def number(value: Cell) -> Cell:
    for scale in SCALES:
        if isinstance(value, int) and abs(value / scale - time.time()) < AROUND_SECONDS:
            return value - int(AGE.total_seconds()) * scale
    return value


def date(text: str) -> str:
    day = datetime.fromisoformat(f"{text}T12:00:00Z")
    is_around = abs(day.timestamp() - time.time()) < AROUND_SECONDS
    return str((day - AGE).date()) if is_around else text


def text_file(path: Path) -> None:
    text = NUMBER.sub(lambda found: str(number(int(found[0]))), path.read_text())
    path.write_text(DATE.sub(lambda found: date(found[0]), text))


def sqlite_file(path: Path) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.create_function("backdated", 1, number)
        schema = db.execute("SELECT type, name, sql FROM sqlite_schema").fetchall()
        # Some refuse updates.
        triggers = {name: sql for kind, name, sql in schema if kind == "trigger"}
        for name in triggers:
            db.execute(f'DROP TRIGGER "{name}"')
        for table in (name for kind, name, _ in schema if kind == "table"):
            for _, column, *_ in db.execute(f'PRAGMA table_info("{table}")').fetchall():
                moved = f'backdated("{column}")'
                db.execute(f'UPDATE "{table}" SET "{column}" = {moved} WHERE "{column}" <> {moved}')
        for sql in triggers.values():
            db.execute(sql)


def folder(saved: Path) -> None:
    for path in sorted(saved.iterdir()):
        (sqlite_file if path.suffix == ".bin" else text_file)(path)

"""Runs a short command to its end."""

import asyncio
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import users
from .errors import RigError
from .users import User

Command = Sequence[str | int | Path]

RUN_LIMIT_SECONDS = 600
# How much of a failed program's output an error message quotes.
QUOTED_CHARACTERS = 2000


def run(
    command: Command,
    *,
    stdin: str = "",
    user: User | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Returns the command's standard output, or raises `RigError` if it fails."""
    words = [str(word) for word in command]
    name = Path(words[0]).name
    try:
        ended: subprocess.CompletedProcess[str] = subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=RUN_LIMIT_SECONDS,
            env={**os.environ, **(variables or {})},
            **users.popen_options(user),
        )
    except subprocess.TimeoutExpired:
        raise RigError(f"{name} did not finish in {RUN_LIMIT_SECONDS} seconds") from None
    if ended.returncode != 0:
        output = (ended.stderr or ended.stdout).strip()
        raise RigError(f"{name} failed: {output[-QUOTED_CHARACTERS:]}")
    return ended.stdout


async def run_async(command: Command, *, user: User | None = None) -> str:
    """As `run`, without blocking the event loop."""
    return await asyncio.to_thread(run, command, user=user)

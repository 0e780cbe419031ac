"""The command line. `scripts/shop` installs the servers and builds the shop, then runs this."""

import argparse
import asyncio
import random
import shutil
import signal
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

from drill.errors import DrillError
from drill.report import say
from rig.databases import KINDS
from rig.errors import RigError
from rig.signals import ENDING_SIGNALS
from rig.users import make_run_folder

from . import guide, tour
from .crash import CrashTest
from .stack import Stack

MODES = {
    "run": "runs the shop with its servers until Ctrl-C, and says what to try (the default)",
    "crash": "kills the shop and Onceward, loses answers, and counts what happened",
    "start": "follows docs/start-spring.md in a new folder",
}
# With fewer, a wave would be over before its kill.
FEWEST_EVENTS = 4000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/shop",
        description="\n".join(f"{mode:<8}{about}" for mode, about in MODES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("mode", choices=MODES, nargs="?", default="run")
    add("--binary", type=Path, metavar="PATH", help="the onceward to use, in place of a new build")
    add("--database", choices=KINDS, default="postgres", help="run, crash: the shop's (postgres)")
    add("--events", type=int, default=10_000, metavar="N", help="crash: how many (default 10000)")
    add("--seed", type=int, default=random.randrange(10**9), help="crash: repeat a run's choices")
    options = parser.parse_args()
    if not FEWEST_EVENTS <= options.events <= 100_000:
        parser.error(f"--events must be from {FEWEST_EVENTS} to 100000")
    if options.mode == "start" and options.database != "postgres":
        parser.error("docs/start-spring.md uses PostgreSQL")
    return options


async def run(options: argparse.Namespace, folder: Path) -> bool:
    task = asyncio.current_task()
    assert task
    for number in ENDING_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with AsyncExitStack() as cleanup:
        stack = Stack(options.binary.resolve(), options.database, folder, cleanup)
        if options.mode == "start":
            return await guide.follow(stack)
        await stack.start_servers()
        if options.mode == "run":
            return await tour.run(stack)
        say(f"Crashing the shop, with seed {options.seed}.")
        return await CrashTest(stack, options.events, options.seed).run()


def main() -> int:
    options = parse_arguments()
    folder, began = make_run_folder("onceward-shop."), time.monotonic()
    try:
        has_passed = asyncio.run(run(options, folder))
    except asyncio.CancelledError:
        shutil.rmtree(folder)
        return 128 + signal.SIGINT
    except (DrillError, RigError) as error:
        say(f"error: {error}")
        has_passed = False
    if not has_passed:
        say(f"FAILED. The logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    say(f"PASSED in {time.monotonic() - began:.0f} s.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

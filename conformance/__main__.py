"""The command line. `scripts/conformance` builds a language's app, and then runs this."""

import argparse
import asyncio
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drill.errors import DrillError, Mismatch
from drill.report import say
from rig.databases import KINDS, Kind, kind_of
from rig.errors import RigError
from rig.users import make_run_folder

from .runner.app import MOST_CALLS
from .runner.setup import start_world
from .runner.world import World
from .scenarios import SCENARIOS, Scenario

SCENARIO_LIMIT_SECONDS = 180


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/conformance LANGUAGE")
    add = parser.add_argument
    add("filter", nargs="?", default="", help="run only the scenarios with this text in their name")
    add("--binary", type=Path, required=True, metavar="PATH", help="the onceward to run")
    add("--database", choices=KINDS, action="append", required=True, help="several run together")
    add("--app", nargs=argparse.REMAINDER, required=True, help="the command that starts the app")
    options = parser.parse_args()
    if not any(options.filter in name for name in SCENARIOS):
        parser.error(f"no scenario has {options.filter!r} in its name")
    return options


async def play(name: str, scenario: Scenario, world: World) -> bool:
    name = f"{kind_of(world.database):<9}{name}"
    await world.restore()
    began = time.monotonic()
    try:
        async with asyncio.timeout(SCENARIO_LIMIT_SECONDS):
            await scenario(world)
    except (Mismatch, DrillError, RigError, OSError) as error:
        say(f"FAILED  {name}: {str(error) or 'it ran out of time'}")
        return False
    say(f"ok      {name} ({time.monotonic() - began:.1f} s)")
    return True


async def run(options: argparse.Namespace, folder: Path) -> bool:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    kinds = set(options.database)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_CALLS * len(kinds)))
    async with asyncio.TaskGroup() as group:
        runs = [group.create_task(run_on(kind, options, folder)) for kind in kinds]
    return all(each.result() for each in runs)


async def run_on(kind: Kind, options: argparse.Namespace, parent: Path) -> bool:
    chosen = {name: scenario for name, scenario in SCENARIOS.items() if options.filter in name}
    chosen["nothing_happened_later"] = World.expect_nothing_later
    folder = make_run_folder(f"{kind}.", parent)
    try:
        async with start_world(options.binary.resolve(), options.app, kind, folder) as world:
            results = [await play(name, scenario, world) for name, scenario in chosen.items()]
    except RigError as error:
        say(f"FAILED  {kind}: {error}")
        return False
    say(f"\n{sum(results)} of {len(results)} scenarios passed on {kind}.")
    return all(results)


def main() -> int:
    options = parse_arguments()
    folder = make_run_folder("onceward-conformance.")
    try:
        if asyncio.run(run(options, folder)):
            shutil.rmtree(folder)
            return 0
    except (KeyboardInterrupt, asyncio.CancelledError):
        say("Interrupted.")
    say(f"The logs are in {folder}.")
    return 1


if __name__ == "__main__":
    sys.exit(main())

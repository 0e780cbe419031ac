"""The command line. `scripts/drill` installs the servers and builds the binary, then runs this."""

import argparse
import asyncio
import dataclasses
import gc
import os
import random
import resource
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

from rig.users import make_run_folder

from . import boundaries, campaign, controls, soak
from .deployer import Deployer
from .report import say

MODES = {
    "short": "causes every kind of fault at least once",
    "long": "runs 1,000,000 operations under 1,000 faults",
    "boundaries": "crashes a node at each failpoint; needs a debug binary",
    "controls": "checks that the judge detects violations",
    "soak": "checks that memory and the key store stop growing under a steady load",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/drill",
        description="\n".join(f"{mode:<12}{about}" for mode, about in MODES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("mode", choices=MODES)
    add("--binary", type=Path, metavar="PATH", help="the onceward to test, in place of a new build")
    add(
        "--seed",
        type=int,
        default=random.randrange(10**9),
        help="repeat the faults and the traffic of an earlier run",
    )
    add("--operations", type=int, metavar="N", help="short, long: run at least N operations")
    add("--faults", type=int, metavar="N", help="short, long: cause at least N faults")
    add("--seconds", type=int, default=1200, metavar="N", help="soak: how long (default 1200)")
    add(
        "--only",
        default="",
        metavar="TEXT",
        help="boundaries: run only the cases with TEXT in their name",
    )
    add("--no-mount", action="store_true", help="keep the stores on the disk, and not on a tmpfs")
    add("--keep", action="store_true", help="keep the logs and configs of a run that passes")
    options = parser.parse_args()
    if options.seconds < soak.SHORTEST_SECONDS:
        parser.error(f"a soak needs {soak.SHORTEST_SECONDS} seconds to get past its warm-up")
    return options


async def run(options: argparse.Namespace, folder: Path) -> bool:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    binary = options.binary.resolve()
    mount = not options.no_mount and options.mode != "soak"
    async with Deployer(binary, folder, mount) as deployer:
        if options.mode == "boundaries":
            return await boundaries.run(deployer, options.only)
        if options.mode == "controls":
            return await controls.run(deployer)
        if options.mode == "soak":
            return await soak.run(deployer, options.seconds, options.seed)
        size = campaign.SHORT if options.mode == "short" else campaign.LONG
        size = dataclasses.replace(
            size,
            operations=options.operations or size.operations,
            faults=options.faults or size.faults,
        )
        return await campaign.Campaign(deployer, size, options.seed).run()


def main() -> int:
    options = parse_arguments()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 65536), hard_limit))
    # A full garbage collection walks the whole history, which would delay unfreezing a node.
    gc.set_threshold(10_000, 10, 10**9)

    folder = make_run_folder("onceward-drill.")
    say(f"Drill {options.mode}, with seed {options.seed}.")
    began, has_passed = time.monotonic(), False
    try:
        has_passed = asyncio.run(run(options, folder))
    except (KeyboardInterrupt, asyncio.CancelledError):
        say("Interrupted.")
    except Exception:
        traceback.print_exc()

    cpu = os.times()
    own, servers = cpu.user + cpu.system, cpu.children_user + cpu.children_system
    say(
        f"{'PASSED' if has_passed else 'FAILED'} in {time.monotonic() - began:.0f} s."
        f" CPU: {own:.0f} s in the drill, and {servers:.0f} s in what it started."
    )
    if not has_passed:
        say(f"For the same schedule, run it again with --seed {options.seed}.")
    if has_passed and not options.keep:
        shutil.rmtree(folder)
    else:
        say(f"The logs and configs are in {folder}.")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())

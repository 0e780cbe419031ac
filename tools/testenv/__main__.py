"""Starts the test servers, and keeps them up while a command runs or until a signal comes."""

import argparse
import math
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from rig.errors import RigError
from rig.process_group import run_in_group
from rig.signals import cleanup_stack
from rig.spawn import ProcessSpec
from rig.users import make_run_folder
from rig.waiting import poll

from .servers import PREPARATIONS, SERVERS, Environment


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="testenv", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--skip", action="append", default=[], metavar="NAME", help="a server that is missing")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="another test variable")
    add("--serve", type=Path, metavar="FILE", help="write the variables to FILE, and wait")
    add("command", nargs=argparse.REMAINDER, help="run this with the variables, unless --serve")
    return parser.parse_args()


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr)


def start_servers(skipped: list[str], cleanup: ExitStack) -> Environment:
    folder = make_run_folder("onceward-test.")
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    env = Environment(folder, cleanup)
    for name in PREPARATIONS.keys() - skipped:
        env.prepare(name)
    for name, start in SERVERS.items():
        if name not in skipped:
            say(f"Starting {name}")
            start(env)
    env.wait_until_ready()
    return env


def serve(env: Environment, file: Path, skipped: list[str], cleanup: ExitStack) -> None:
    """Returns only if every server exits."""
    exports = "".join(f"export {name}={quote(value)}\n" for name, value in env.variables.items())
    # Renamed into place, so that a reader never sees half of the file.
    unfinished = file.with_name(f"{file.name}.new")
    unfinished.write_text(exports)
    cleanup.callback(file.unlink, missing_ok=True)
    unfinished.rename(file)
    print(exports, end="", flush=True)

    arguments = " ".join(["--include-ignored", *(f"--skip {name}" for name in skipped)])
    say("Ready; Ctrl-C stops the servers. In another shell:")
    say(f"  source {file} && cargo test --workspace --all-features -- {arguments}")
    poll(lambda: not any(process.is_running() for process in env.processes), math.inf, every=1)


def quote(value: str) -> str:
    return "'" + value.replace("'", r"'\''") + "'"


def main() -> int:
    options = parse_arguments()
    # scripts/lib/tools.sh sets these for this program. The tests must not inherit them.
    for name in ("PYTHONPATH", "PYTHONCOERCECLOCALE"):
        os.environ.pop(name, None)
    with cleanup_stack() as cleanup:
        env = start_servers(options.skip, cleanup)
        env.variables.update(setting.split("=", 1) for setting in options.set)
        if not options.serve:
            return run_in_group(ProcessSpec(options.command, variables=env.variables))
        serve(env, options.serve, options.skip, cleanup)
        raise RigError("every server has exited")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RigError as error:
        sys.exit(f"error: {error}")

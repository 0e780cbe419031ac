"""The command line."""

import argparse
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from rig.programs import REPOSITORY

WORK = REPOSITORY / "target/bench"


@dataclass
class Options:
    binary: Path
    broker_binary: Path
    only: list[str]
    peers: bool
    rounds: int
    seconds: int
    backlog: int
    stored: int
    during: str | None
    data: Path
    json: Path
    report: Path | None
    write_docs: bool

    def peer(self, program: str) -> Path:
        return WORK / "peers/target/release" / program

    def stored_count(self, large: bool) -> int:
        return self.stored if large else self.stored // 10


def parse(scenarios: Collection[str], main: list[str]) -> Options:
    def names(text: str) -> list[str]:
        chosen = []
        for word in text.split(","):
            found = [name for name in scenarios if f"{name}-".startswith(f"{word}-")]
            if word == "main":
                found = main
            if not found:
                raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(scenarios)}")
            chosen += found
        return chosen

    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures Onceward beside its baselines and peers. See docs/performance.md.",
        epilog=f"Scenarios: {', '.join(scenarios)}.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--only",
        type=names,
        action="extend",
        metavar="NAME,...",
        help="run only these scenarios, and no peers without --peers; `fresh` means every fresh-*, "
        "and `main` all but spring, python, typescript, publish-kafka, scale-* and strain-*",
    )
    add(
        "--peers",
        action=argparse.BooleanOptionalAction,
        help="also measure axum-idempotent and graphile_worker",
    )
    add("--rounds", type=_Range(1, 25), default=3, help="runs of each trial (3)")
    add("--seconds", type=_Range(1, 120), default=3, help="length of each timed load (3)")
    add(
        "--backlog",
        type=_Range(100, 10**6),
        default=20_000,
        help="effects or events to drain (20000)",
    )
    add(
        "--stored",
        type=_Range(100, 10**7),
        default=10**6,
        help="keys or effects in each large store (1000000)",
    )
    add(
        "--binary",
        type=_existing_file,
        metavar="PATH",
        help="measure this onceward, and build none",
    )
    add(
        "--during",
        metavar="COMMAND",
        help="run this while onceward is measured, and then interrupt it; for example "
        "'perf record -p {pid} -o {trial}.data'",
    )
    add(
        "--data",
        type=Path,
        default=Path("/var/tmp"),
        metavar="DIR",
        help="where to keep the stores; it must be on a disk (/var/tmp)",
    )
    add(
        "--json",
        type=Path,
        metavar="FILE",
        default=WORK / "results.json",
        help="where to save the results (target/bench/results.json)",
    )
    add("--report", type=_existing_file, metavar="FILE", help="show saved results; run nothing")
    add("--write-docs", action="store_true", help="update docs/performance.md and its chart")

    arguments = parser.parse_args()
    arguments.broker_binary = arguments.binary or WORK / "with-brokers/bin/onceward"
    arguments.binary = arguments.binary or WORK / "plain/bin/onceward"
    if arguments.peers is None:
        arguments.peers = not arguments.only
    arguments.only = list(dict.fromkeys(arguments.only or scenarios))
    return Options(**vars(arguments))


@dataclass(frozen=True)
class _Range:
    least: int
    most: int

    def __call__(self, text: str) -> int:
        if not (text.isdecimal() and self.least <= int(text) <= self.most):
            raise argparse.ArgumentTypeError(f"must be from {self.least} to {self.most}")
        return int(text)


def _existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve()

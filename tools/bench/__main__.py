"""Runs the chosen trials in rounds, and reports their medians."""

import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict
from http.client import HTTPException
from pathlib import Path
from subprocess import SubprocessError

from . import docs, machine, report
from .options import Options, parse
from .results import Results
from .rig.checks import Failure
from .rig.lab import Lab
from .scenarios import SCENARIOS, trials_of
from .trials.catalogue import PEER_PREFIX, TRIALS


def measure(options: Options) -> Results:
    needed = trials_of(options.only)
    trials = [
        name
        for name in TRIALS
        if name in needed and (options.peers or not name.startswith(PEER_PREFIX))
    ]
    settings = {name: getattr(options, name) for name in ("rounds", "seconds", "backlog", "stored")}
    results = Results(options.only, settings, machine.describe(options))

    with ExitStack() as whole_run:
        folder = tempfile.TemporaryDirectory(prefix="onceward-bench.", dir=options.data)
        root = Path(whole_run.enter_context(folder)).resolve()
        # PostgreSQL may run as another user, who must reach its own folder.
        root.chmod(0o711)
        lab = Lab(options, root, whole_run)
        for number in range(1, options.rounds + 1):
            for name in trials:
                if name not in results.failures:
                    began_at = time.monotonic()
                    outcome = run_trial(lab, name, results)
                    took = time.monotonic() - began_at
                    print(f"round {number}  {name:<23}{took:5.1f} s  {outcome}", file=sys.stderr)
            # So that no trial always follows the same one.
            trials.reverse()

    results.save(options.json, [asdict(line) for line in report.lines(results)])
    return results


def run_trial(lab: Lab, name: str, results: Results) -> str:
    # What the last trial left unwritten must not slow this one's syncs.
    os.sync()
    try:
        with lab.trial(name):
            sample = TRIALS[name](lab)
    except (Failure, OSError, HTTPException, SubprocessError) as error:
        results.failures[name] = str(error)
        return f"FAILED: {error}"
    results.samples.setdefault(name, []).append(sample)
    return "  ".join(report.amount(value, unit) for unit, value in sample.figures.items())


def main() -> None:
    options = parse(SCENARIOS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results = Results.load(options.report) if options.report else measure(options)
    tables = [report.cpu(results, list(TRIALS)), report.costs(results), report.comparisons(results)]
    print("", *filter(None, tables), sep="\n", end="")
    if results.failures:
        raise Failure("\n".join(f"{name}: {why}" for name, why in results.failures.items()))
    if options.write_docs:
        docs.write(results)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

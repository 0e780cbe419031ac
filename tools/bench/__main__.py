"""Runs the chosen trials in rounds, and reports their medians."""

import os
import shutil
import sys
import time
from dataclasses import asdict
from http.client import HTTPException

from rig.errors import RigError
from rig.signals import cleanup_stack
from rig.users import make_run_folder

from . import docs, machine, report
from .harness.checks import Failure
from .harness.lab import Lab
from .options import Options, parse
from .results import Results
from .scenarios import MAIN, SCENARIOS, trials_of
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

    with cleanup_stack() as whole_run:
        root = make_run_folder("onceward-bench.", options.data)
        whole_run.callback(shutil.rmtree, root)
        lab = Lab(options, root, whole_run)
        for number in range(1, options.rounds + 1):
            for name in trials:
                if name not in results.failures:
                    began_at = time.monotonic()
                    outcome = run_trial(lab, name, results, may_repeat=name.startswith(PEER_PREFIX))
                    took = time.monotonic() - began_at
                    print(f"round {number}  {name:<23}{took:5.1f} s  {outcome}", file=sys.stderr)
            # So that a trial does not always run after the same neighbour.
            trials.reverse()

    results.save(options.json, [asdict(line) for line in report.lines(results)])
    return results


def run_trial(lab: Lab, name: str, results: Results, *, may_repeat: bool) -> str:
    # The previous trial's unwritten pages would slow this trial's syncs.
    os.sync()
    try:
        with lab.trial(name):
            sample = TRIALS[name](lab)
    except (Failure, RigError, OSError, HTTPException) as error:
        if may_repeat:
            print(f"{name} failed, and is run again: {error}", file=sys.stderr)
            return run_trial(lab, name, results, may_repeat=False)
        results.failures[name] = str(error)
        return f"FAILED: {error}"
    results.samples.setdefault(name, []).append(sample)
    return "  ".join(report.amount(value, unit) for unit, value in sample.figures.items())


def main() -> None:
    options = parse(SCENARIOS, MAIN)
    results = Results.load(options.report) if options.report else measure(options)
    tables = [
        report.cpu(results, list(TRIALS)),
        report.costs(results),
        report.comparisons(results, with_targets=True),
    ]
    print("", *filter(None, tables), sep="\n", end="")
    if results.failures:
        raise Failure("\n".join(f"{name}: {why}" for name, why in results.failures.items()))
    if options.write_docs:
        docs.write(results)


if __name__ == "__main__":
    try:
        main()
    except (Failure, RigError) as error:
        sys.exit(f"error: {error}")

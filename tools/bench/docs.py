"""Writes a run into the manual, between markers such as <!-- bench:costs -->."""

import re
from dataclasses import replace

from rig.programs import REPOSITORY

from . import chart, report
from .harness.checks import Failure, require
from .results import Results
from .scenarios import LIBRARIES, MAIN, SCALE, STRAIN, trials_of

PAGE = REPOSITORY / "docs/performance.md"
CHART = REPOSITORY / "docs/images/performance.svg"
METHOD = "Rounds: {rounds}, with loads of {seconds} s and backlogs of {backlog:,}."
TABLES = {
    "comparisons": MAIN,
    "scale": SCALE,
    "strain": STRAIN,
    "spring": ["spring"],
    "libraries": LIBRARIES,
    "publishing": ["publish-kafka"],
}
CPU_TRIALS = (
    *("nginx", "no-key", "fresh-redis", "fresh-cluster", "fresh-sqlite", "fresh-postgres"),
    *("peer-fresh", "peer-fresh-synced", "peer-drain-256"),
    *("replay-redis", "drain-sqlite", "drain-postgres", "events"),
    *("fresh-mysql", "drain-mysql", "events-mysql"),
)


def write(results: Results) -> None:
    """Rewrites each table whose trials were all run."""
    sections = {}
    for name, scenarios in TABLES.items():
        if trials_of(scenarios) <= results.samples.keys():
            table = report.comparisons(replace(results, scenarios=scenarios), with_targets=False)
            sections[name] = f"{table}\n{METHOD.format_map(results.settings)}\n"
    require(bool(sections), "--write-docs needs every scenario of a table, with the peers")
    if "comparisons" in sections:
        sections["chart"] = f"![Operations a second, beside the peers and N](images/{CHART.name})\n"
        sections["costs"] = report.costs(results)
        sections["cpu"] = report.cpu(results, CPU_TRIALS)
        sections["machine"] = report.machine(results)
        CHART.write_text(chart.draw(report.lines(results)))
    page = PAGE.read_text()
    for name, content in sections.items():
        found = re.search(f"<!-- bench:{name} -->\n(.*?)<!-- /bench -->", page, re.DOTALL)
        if not found:
            raise Failure(f"{PAGE.name} has no <!-- bench:{name} --> block")
        page = f"{page[: found.start(1)]}\n{content}\n{page[found.end(1) :]}"
    PAGE.write_text(page)

"""The results as Markdown tables, for the terminal and the manual alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from .results import Results
from .scenarios import LIMIT_LABEL, Row, rows_of

FORMATS = {
    "rate": "{:,.0f}/s",
    "ms": "{:.2f} ms",
    "micros": "{:,.0f} µs",
    "micros at first": "{:,.0f} µs",
    "megabytes": "{:.0f} MB",
    "percent": "{:.1f}% of a core",
    "bytes": "{:,.0f} bytes",
}
COMPARISON_COLUMNS = ("Work", "Onceward", "Against", "Ratio", "Peer", "To peer", "Target", "Met")
ROLES = {
    "Subject": ("onceward", "peer", "nginx", "jvm", "handlers"),
    "Store": ("store",),
    "Stub": ("stub", "kafka"),
    "Load": ("wrk", "pgbench", "nats"),
}


@dataclass
class Line:
    """A `Row` with its measured numbers. A number that was not measured is None."""

    work: str
    unit: str
    figure: float | None
    against: str
    baseline: float | None
    ratio: float | None
    target: float | None
    met: bool | None
    peer: float | None
    peer_ratio: float | None
    peer_target: float | None


def lines(results: Results) -> list[Line]:
    return [_line(row, results) for row in rows_of(results.scenarios)]


def _line(row: Row, results: Results) -> Line:
    stored = results.settings["stored"]
    sizes = {"large": f"{stored:,}", "small": f"{stored // 10:,}"}
    figure = row.ours.value(results)
    baseline = row.baseline.value(results) if row.baseline else None
    ratio = figure / baseline if figure is not None and baseline else None
    peer = row.peer.value(results) if row.peer else None
    peer_ratio = figure / peer if figure is not None and peer else None
    judged, target = (peer_ratio, row.peer_target) if row.peer_target else (ratio, row.target)
    met = None
    if judged is not None and target:
        met = judged >= target if row.ours.name == "rate" else judged <= target
    return Line(
        work=row.work.format_map(sizes),
        unit=row.ours.name,
        figure=figure,
        against=row.baseline.label.format_map(sizes) if row.baseline else "",
        baseline=baseline,
        ratio=ratio,
        target=row.target,
        met=met,
        peer=peer,
        peer_ratio=peer_ratio,
        peer_target=row.peer_target,
    )


def amount(value: float | None, unit: str) -> str:
    return "" if value is None else FORMATS[unit].format(value)


def comparisons(results: Results, *, with_targets: bool) -> str:
    """Targets are for developers at the terminal. The manual gives only what was measured."""
    rows = [_comparison(line, with_targets) for line in lines(results) if line.against]
    head = [name for name in COMPARISON_COLUMNS if any(row.get(name) for row in rows)]
    return _table(head, [[row.get(name, "") for name in head] for row in rows])


def _comparison(line: Line, with_targets: bool) -> dict[str, str]:
    cells = {
        "Work": line.work,
        "Onceward": amount(line.figure, line.unit),
        "Peer": amount(line.peer, line.unit),
        "To peer": "" if line.peer_ratio is None else f"{line.peer_ratio:.2f}",
    }
    # A limit is a target, and not a measured baseline.
    if with_targets or line.against != LIMIT_LABEL:
        cells["Against"] = f"{line.against}: {amount(line.baseline, line.unit) or 'not measured'}"
        cells["Ratio"] = "" if line.ratio is None else f"{line.ratio:.2f}"
    if with_targets and (target := line.peer_target or line.target):
        cells["Target"] = f"{'≥' if line.unit == 'rate' else '≤'} {target:.2f}"
        cells["Met"] = {True: "yes", False: "no", None: ""}[line.met]
    return cells


def costs(results: Results) -> str:
    facts = (line for line in lines(results) if not line.against)
    return _table(
        ["Cost of", "Is"], [[line.work, amount(line.figure, line.unit)] for line in facts]
    )


def cpu(results: Results, trials: Sequence[str]) -> str:
    rows = []
    for trial in trials:
        if used := results.cpu(trial):
            by_role = [[used[name] for name in names if name in used] for names in ROLES.values()]
            cells = [f"{sum(found):.1f}" if found else "" for found in by_role]
            rows.append([trial, *cells, f"{sum(used.values()):.1f}"])
    return _table(["CPU µs an operation", *ROLES, "All"], rows)


def machine(results: Results) -> str:
    return _table(["Measured on", ""], [list(item) for item in results.machine.items()])


def _table(head: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    padded = (map(str.ljust, row, widths) for row in [head, rule, *rows])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)

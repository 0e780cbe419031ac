"""Everything that a run measured."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Sample:
    """One trial's figures by name, and each process's CPU microseconds for one operation."""

    figures: dict[str, float]
    cpu: dict[str, float] = field(default_factory=dict)


@dataclass
class Results:
    scenarios: list[str]
    settings: dict[str, int]
    machine: dict[str, str]
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, trial: str, figure: str) -> float | None:
        """None if the trial was not run, or failed in any round."""
        if trial in self.failures or trial not in self.samples:
            return None
        return statistics.median(sample.figures[figure] for sample in self.samples[trial])

    def cpu(self, trial: str) -> dict[str, float]:
        samples = [] if trial in self.failures else self.samples.get(trial, [])
        processes = samples[0].cpu if samples else {}
        return {name: statistics.median(each.cpu[name] for each in samples) for name in processes}

    def save(self, path: Path, table: list[dict[str, object]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"table": table, **asdict(self)}, indent=2) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        samples = {
            trial: [Sample(**sample) for sample in rounds]
            for trial, rounds in saved["samples"].items()
        }
        return Results(
            saved["scenarios"], saved["settings"], saved["machine"], samples, saved["failures"]
        )

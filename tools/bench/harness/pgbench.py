"""pgbench, running one script with prepared statements."""

import re
from dataclasses import dataclass

from rig import programs
from rig.commands import Command
from rig.process import started
from rig.spawn import ProcessSpec

from .checks import Failure
from .lab import Lab
from .meter import Meter
from .postgres import Postgres


@dataclass
class Transactions:
    count: int
    per_second: float
    cpu: dict[str, float]


def run(lab: Lab, database: Postgres, script: str, clients: int) -> Transactions:
    folder = lab.folder()
    path = folder / "script.sql"
    path.write_text(script)
    command: Command = [
        programs.find("pgbench"),
        *("--no-vacuum", "--protocol=prepared", "--random-seed=rand", f"--file={path}"),
        *(f"--client={clients}", f"--time={lab.options.seconds}", database.url),
    ]
    meter = Meter({"store": database.process})
    with started(ProcessSpec(command), folder / "pgbench.log") as process:
        output = process.output()
        found = re.search(r"actually processed: (\d+).*\ntps = ([\d.]+)", output, re.DOTALL)
        if not found:
            raise Failure(f"pgbench printed no rate: {output}")
        count = int(found[1])
        return Transactions(count, float(found[2]), meter.cpu_per(count, pgbench=process))

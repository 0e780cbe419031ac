"""The body of scripts/interface."""

import argparse
import difflib
import os
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import binary_names
import compiling
import rust_items

SNAPSHOT = Path("interface")


def describe_library() -> dict[str, Iterable[str]]:
    library = compiling.Library()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        output = Path(folder)
        jobs = [pool.submit(library.document, output / "doc")]
        jobs += [pool.submit(library.check, feature, output) for feature in library.features]
        for job in jobs:
            job.result()
        features = [f"feature {name}" for name in sorted(library.features)]
        return {"rust": [*features, *rust_items.items(output / "doc")]}


def describe_binary(binary: Path) -> dict[str, Iterable[str]]:
    return {
        "commands": binary_names.commands(binary),
        "settings": binary_names.settings(binary),
        "routes": binary_names.routes(binary),
        "metrics": binary_names.metrics(),
        "sql": binary_names.sql(binary),
        "mysql": binary_names.mysql(binary),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/interface")
    parser.add_argument("--update", action="store_true", help="write the snapshot")
    parser.add_argument("--binary", type=Path, help="ask this binary instead of building one")
    options = parser.parse_args()

    parts = describe_library()
    parts |= describe_binary((options.binary or compiling.build_binary()).resolve())
    changes: list[str] = []
    for name, lines in parts.items():
        file, now = SNAPSHOT / f"{name}.txt", "".join(f"{line}\n" for line in lines)
        if not now:
            sys.exit(f"error: found nothing to put in {file}")
        if options.update:
            file.write_text(now, encoding="utf-8")
        before = file.read_text(encoding="utf-8")
        changes += difflib.unified_diff(
            before.splitlines(), now.splitlines(), str(file), "now", lineterm=""
        )
    if changes:
        print("\n".join(changes))
        sys.exit("error: the interface changed. If that is meant, run scripts/interface --update")


if __name__ == "__main__":
    main()

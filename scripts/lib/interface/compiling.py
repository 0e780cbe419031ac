"""Runs rustc and rustdoc on the library alone, against dependencies that are already checked.

Cargo would build the dependencies again for each set of features, C libraries and all. Here the
library sees one feature's cfg and only the crates which that feature brings. But those crates keep
every feature of their own, so a missing `sqlx/postgres`, say, goes unnoticed until
`scripts/check-release features`.
"""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# The builds of scripts/lint and scripts/test, so that their work is done once.
CHECK = ["clippy", "--workspace", "--all-targets", "--all-features", "--locked"]
BUILD = ["test", "--workspace", "--all-features", "--locked", "--no-run"]


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def artifacts(*arguments: str) -> list[Any]:
    output = cargo(arguments[0], "--message-format=json-render-diagnostics", *arguments[1:])
    messages = (json.loads(line) for line in output.splitlines())
    return [message for message in messages if message["reason"] == "compiler-artifact"]


def build_binary() -> Path:
    [path] = [
        artifact["executable"]
        for artifact in artifacts(*BUILD)
        if artifact["target"]["kind"] == ["bin"] and not artifact["profile"]["test"]
    ]
    return Path(path)


class Library:
    def __init__(self) -> None:
        metadata = json.loads(cargo("metadata", "--format-version=1", "--no-deps"))
        [self._package] = [each for each in metadata["packages"] if each["name"] == "onceward"]
        self.features: dict[str, list[str]] = self._package["features"]
        self.target = Path(metadata["target_directory"])

        # What a build script or a macro needs is compiled in full, and is not ours to use.
        # A crate of this workspace is also checked as a test, which cannot be linked against.
        checked = {
            artifact["package_id"]: artifact["filenames"][0]
            for artifact in artifacts(*CHECK, "--", "-D", "warnings")
            if artifact["target"]["kind"] != ["custom-build"]
            and not artifact["profile"]["test"]
            and not any(name.endswith(".rlib") for name in artifact["filenames"])
        }
        self._crates = {
            dependency["name"]: checked[dependency["pkg"]]
            for dependency in self._resolved_dependencies()
            if any(kind["kind"] is None for kind in dependency["dep_kinds"])
        }

    def check(self, feature: str, output: Path) -> None:
        self._run("rustc", [feature], "--emit=metadata", f"--out-dir={output / feature}")

    def document(self, output: Path) -> None:
        self._run("rustdoc", self.features, f"--out-dir={output}")

    def _resolved_dependencies(self) -> Any:
        options = [
            "--format-version=1",
            "--all-features",
            "--locked",
            f"--filter-platform={host()}",
        ]
        nodes = json.loads(cargo("metadata", *options))["resolve"]["nodes"]
        return next(node["deps"] for node in nodes if node["id"] == self._package["id"])

    def _enabled_by(self, features: Iterable[str]) -> set[str]:
        enabled = set(features)
        for feature in features:
            enabled |= self._enabled_by(self.features.get(feature, []))
        return enabled

    def _run(self, program: str, features: Iterable[str], *options: str) -> None:
        enabled = self._enabled_by(features)
        command = [program, "crates/onceward/src/lib.rs", "--crate-name=onceward"]
        command += ["--crate-type=lib", f"--edition={self._package['edition']}", "-Dwarnings"]
        command += [f'--cfg=feature="{feature}"' for feature in enabled & self.features.keys()]
        command += [f"-Ldependency={self.target / 'debug/deps'}", *options]
        for dependency in self._package["dependencies"]:
            name = dependency["rename"] or dependency["name"]
            is_wanted = not dependency["optional"] or f"dep:{name}" in enabled
            if dependency["kind"] is None and is_wanted:
                crate = name.replace("-", "_")
                command.append(f"--extern={crate}={self._crates[crate]}")
        environment = os.environ | {"CARGO_PKG_VERSION": self._package["version"]}
        if subprocess.run(command, env=environment, check=False).returncode != 0:
            raise SystemExit(f"error: {program} failed with the features {', '.join(features)}")


def host() -> str:
    return subprocess.check_output(["rustc", "--print=host-tuple"], text=True).strip()

"""Finds the binary, and gives it a config that holds no secret."""

import contextlib
import importlib.metadata
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import NodeError


def find(given: str | PathLike[str] | None) -> str:
    """The wheel's binary comes before the one on PATH, since its version is the library's."""
    if found := shutil.which(given or _bundled() or "onceward"):
        return found
    if given:
        raise NodeError(f"{given} is not a program.")
    raise NodeError(
        "This installation has no onceward binary. Install the wheel for this platform, put the"
        " binary on PATH, or name it with Child(binary=...)."
    )


@contextlib.contextmanager
def command(
    binary: str | PathLike[str] | None, config: Mapping[str, Any], *arguments: str
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The arguments and the environment. The config only names variables, and lasts the block."""
    variables = dict(os.environ)

    def toml(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, list):
            return f"[{', '.join(map(toml, value))}]"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{name} = {toml(item)}' for name, item in value.items())}}}"
        variable = f"ONCEWARD_SETTING_{next(numbers)}"
        variables[variable] = str(value)
        return f'"${{{variable}}}"'

    numbers = itertools.count()
    with tempfile.TemporaryDirectory(prefix="onceward-") as folder:
        file = Path(folder, "onceward.toml")
        file.write_text("".join(f"{name} = {toml(value)}\n" for name, value in config.items()))
        yield [find(binary), *arguments, "--config", str(file)], variables


def _bundled() -> str | None:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("onceward") or ():
            if file.name in ("onceward", "onceward.exe"):
                return os.path.normpath(file.locate())
    return None

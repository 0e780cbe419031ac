"""Puts the binary that ONCEWARD_WHEEL_BINARY names into the wheel. Without it the wheel is pure."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if binary := os.environ.get("ONCEWARD_WHEEL_BINARY"):
            # The binary was linked against this machine's C library, and the tag has its version.
            platform = next(tag for tag in platform_tags() if not tag.startswith("linux_"))
            build_data["tag"] = f"py3-none-{platform}"
            build_data["pure_python"] = False
            build_data["shared_scripts"] = {binary: "onceward"}

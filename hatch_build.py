"""Puts kernels into the wheel for `make wheel`. Any other build is pure Python."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class CarryKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (folder := os.environ.get("YUKON_WHEEL_KERNELS")):
            return
        for file in Path(folder).glob("*.kernel"):
            build_data["force_include"][str(file)] = f"yukon_env/compiled/carried/{file.name}"
        # Of the platforms that pip takes here, the first that names no version of a C library.
        platform = next(tag for tag in platform_tags() if not tag.startswith(("many", "musl")))
        # Another Python can install it too, and then compiles kernels of its own.
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False

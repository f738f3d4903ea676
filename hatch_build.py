"""Puts kernels into the wheel for `make wheel`. Any other build is pure Python."""

import os
import re
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (folder := os.environ.get("YUKON_WHEEL_KERNELS")):
            return
        for file in Path(folder).glob("*.kernel"):
            build_data["force_include"][str(file)] = f"yukon_env/compiled/carried/{file.name}"
        # Another Python can install it too, and then compiles kernels of its own.
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
        build_data["pure_python"] = False

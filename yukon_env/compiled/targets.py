"""The processors that kernels are compiled for."""

from typing import NamedTuple

import numba
from llvmlite import binding as llvm
from numba.core.codegen import get_host_cpu_features

_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
# The standard levels of x86-64, each with the instructions that it needs.
_LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2}


class Target(NamedTuple):
    """A processor, in LLVM's words."""

    cpu: str
    features: str  # such as "+avx2,-avx512f"

    @property
    def has_avx512(self) -> bool:
        return self.cpu == "x86-64-v4" or "+avx512f" in self.features.split(",")

    def family(self) -> "Target":
        """The target whose code runs on every processor with the same vector instructions."""
        offered = {name[1:] for name in self.features.split(",") if name.startswith("+")}
        return next((Target(cpu, "") for cpu, needs in _LEVELS.items() if needs <= offered), self)


_NAME, _FEATURES = numba.config.CPU_NAME, numba.config.CPU_FEATURES
HOST = Target(
    _NAME or llvm.get_host_cpu_name(), get_host_cpu_features() if _FEATURES is None else _FEATURES
)
# What a wheel carries. Someone who names a processor to Numba gets exactly that one.
PORTABLE = HOST if _NAME else HOST.family()

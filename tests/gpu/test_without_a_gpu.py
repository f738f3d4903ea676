"""All that can be checked of the GPU's kernels on a machine that has none."""

import ctypes.util
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

from yukon_agents import TensorEnv, compiling
from yukon_env import InputError
from yukon_env.compiled import Vector, kernel, kernel_cache, per_row, ptx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses NVIDIA's tools for Linux")
with_no_driver = pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="use `make gpu`")


@pytest.mark.slow
def test_ptxas_assembles_every_kernel(yukon):
    assert yukon.json("compile --device cuda --to ptx")["kernels"] == 9
    files = sorted(Path("ptx").glob("*.ptx"))
    assert [file.stem for file in files] == sorted(compiling._GPU_KERNELS)
    ptxas = metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    for file in files:
        assert ".extern" not in file.read_text()
        for gpu in ("sm_75", "sm_90"):
            command = [ptxas, "--verbose", "--warning-as-error", "-arch", gpu, file, "-o", "cubin"]
            said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
            # The driver sets this much aside for every thread that the GPU could hold.
            assert int(re.search(r"(\d+) bytes stack frame", said)[1]) <= 4096


@pytest.mark.slow
@with_no_driver
def test_the_tests_for_a_gpu_pass_on_the_stand_in():
    """In a process of their own, as a driver cannot be unloaded."""
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "pytest", "-p", "stand_in", "-m", "gpu", "tests/gpu"]
    variables = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 100


@with_no_driver
def test_no_gpu_is_one_line_and_fails_make_gpu():
    with pytest.raises(InputError, match=r"^there is no NVIDIA GPU to use: no driver was found$"):
        TensorEnv("alaska", 8, device="cuda")
    command = ["make", "-s", "gpu", f"GPU_PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and done.stderr.startswith("there is no NVIDIA GPU")


def test_ptx_is_written_only_for_a_gpu(yukon):
    assert "needs --device cuda" in yukon.error("compile --to ptx")
    assert "unknown device" in yukon.error("compile --device tpu")


SOURCE = """
@kernel
def callee(n: int) -> int:
    return 12345 * n

@per_row
def fill(row: int, out: Vector[np.int64]) -> None:
    out[row] = callee(row)
"""


def test_a_wheel_carries_ptx_and_an_edit_to_a_callee_makes_it_stale(tmp_path, monkeypatch):
    def fill(source):
        names = {
            "__name__": "edited",
            "np": np,
            "kernel": kernel,
            "per_row": per_row,
            "Vector": Vector,
        }
        exec(source, names)
        return names["fill"]

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kernel_cache, "CARRIED", tmp_path / "carried")
    ptx.build(fill(SOURCE), [kernel_cache.CARRIED])
    assert b"12345" in ptx.ptx_of(fill(SOURCE))
    assert not (tmp_path / "cache").exists()
    assert b"54321" in ptx.ptx_of(fill(SOURCE.replace("12345", "54321")))

import copy
import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from helpers import ROOT, YUKON

from yukon_env.compiled import Array, Matrix, Struct, Vector, kernel


def test_disabling_the_compiler_is_refused_at_once():
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    for command in ([sys.executable, "-c", "import yukon_env"], [*YUKON, "show", "--deals", "1"]):
        error = subprocess.run(command, env=variables, capture_output=True, text=True).stderr
        assert "cannot run with NUMBA_DISABLE_JIT" in error.splitlines()[-1]
    assert "Traceback" not in error


def test_libraries_whose_private_parts_we_use_are_bounded():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounded = {need.split(">")[0] for need in needs if "<" in need}
    assert bounded >= {"numba", "llvmlite", "stable-baselines3", "sb3-contrib"}


class Part(Struct):
    numbers: Matrix[np.float32]


class Whole(Struct):
    parts: tuple[Part, ...]
    first: Part


@kernel
def total(whole: Whole, row: int) -> float:
    if row < 0:
        raise IndexError("no such row")
    result = whole.first.numbers[row, 1]
    for part in whole.parts:
        result += part.numbers[row, -1]
    return result


@kernel
def twice(whole: Whole, rows: Vector[np.int64]) -> float:
    return 2 * total(whole, rows[-1])


def some_parts():
    parts = tuple(Part(np.arange(2 * n, dtype=np.float32).reshape(2, n)) for n in (2, 3, 4))
    return Whole(parts, parts[0])


def test_a_kernel_reads_nested_structs_and_a_copy_reads_its_own_arrays():
    whole = some_parts()
    copied = copy.deepcopy(whole)
    whole.parts[2].numbers[:] = 0
    assert (total(whole, 1), total(copied, np.int8(1))) == (3 + 3 + 5, 3 + 3 + 5 + 7)


@pytest.mark.parametrize("array", [np.zeros((2, 2)), np.zeros(2, "f"), np.zeros((2, 3), "f").T])
def test_a_struct_refuses_an_array_of_another_type(array):
    with pytest.raises(TypeError, match=r"Part\.numbers must be an array\(float32, 2d, C\)"):
        Part(array)


def test_an_error_passes_from_one_kernel_through_another():
    with pytest.raises(IndexError, match="no such row"):
        twice(some_parts(), np.array([-1]))


def test_an_array_that_the_annotations_do_not_cover_gets_a_version_of_its_own():
    assert twice(some_parts(), np.array([0, 0, 1, 0])[::2]) == 36


def test_an_annotation_must_give_a_type():
    @kernel
    def vague(numbers: Array) -> None:
        pass

    with pytest.raises(TypeError, match="does not say what to compile for"):
        vague(np.zeros(1))


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="only with bounds checking")
def test_bounds_checking_reaches_a_struct_in_a_kernel_that_another_calls():
    with pytest.raises(IndexError):
        twice(some_parts(), np.array([2]))

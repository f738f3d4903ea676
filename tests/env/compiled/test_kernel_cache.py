"""Kernels on disk: shared between processes, never stale, and never run where they do not suit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, wait_until

from yukon_env.compiled import HOST, PORTABLE, backend, jit, kernel_cache
from yukon_env.compiled.targets import Target

SOURCE = '''
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

import numpy as np

from yukon_env.compiled import Struct, Vector, helper, inline, kernel, keyset

TABLE, OFFSET, UNUSED = np.array([1, 2, 3]), 10, 0
Row = Annotated[Any, np.dtype([("a", np.int8), ("b", np.int8)])]

class Kind(IntEnum):
    ONE = 1

class Pair(NamedTuple):
    first: int
    second: int

class Arrays(Struct):
    left: Vector[np.int64]
    right: Vector[np.int64]

@inline
def innermost(n):
    """Looks it up."""
    return TABLE[n] + Kind.ONE.value + Pair(1, 2).first + keyset.FIRST_SIZE

@helper
def inner(n):
    return innermost(n) + OFFSET

@kernel
def callee(n: int) -> int:
    return 100 * n

@kernel
def outer(n: int, row: Row, arrays: Arrays) -> int:
    return inner(n) + callee(n) + row.a + arrays.left[0]

def run():
    return outer(1, np.array([(5, 6)], Row.__metadata__[0])[0], Arrays(left=TABLE, right=-TABLE))
'''
LEGAL_MOVES = "import yukon_env; print(yukon_env.Position.deal('russian', 1).legal_moves())"
SMALL = """
import os, time
from yukon_env.compiled import backend, kernel

def build(*arguments, build=backend.build):
    open(f"building-{os.getpid()}", "w").close()
    while os.path.exists("hold"):
        time.sleep(0.01)
    return build(*arguments)

backend.build = build
def answer() -> int:
    return 42
print(kernel(answer)())
"""


@pytest.fixture
def built(tmp_path, monkeypatch):
    """An empty cache. Gives the names of the functions that are then compiled."""
    names, build = [], backend.build
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(
        backend, "build", lambda f, *more: names.append(f.__name__) or build(f, *more)
    )
    return names


def module_of(source):
    names = {"__name__": "edited"}
    exec(source, names)
    return names


@pytest.mark.parametrize(
    ("old", "new", "change", "stale"),
    [
        ("Looks it up.", "Reads the table.", 0, []),
        ("@helper\n", "# A comment, which moves the lines below.\n@helper\n", 0, []),
        ("10, 0", "10, 1", 0, []),
        ("10, 0", "11, 0", 1, ["outer"]),
        ("[1, 2, 3]", "[1, 4, 3]", 2, ["outer"]),
        ("ONE = 1", "ONE = 2", 1, ["outer"]),
        ("TABLE[n] +", "TABLE[n] -", -2, ["outer"]),
        ("first: int\n    second: int", "second: int\n    first: int", 1, ["outer"]),
        ('("a", np.int8), ("b", np.int8)', '("b", np.int8), ("a", np.int8)', 1, ["outer"]),
        ("left: Vector[np.int64]\n    right", "right: Vector[np.int64]\n    left", 0, ["outer"]),
        ("100 * n", "200 * n", 100, ["callee"]),
        ("callee(n: int) -> int", "callee(n: int) -> float", 0, ["outer", "callee"]),
    ],
)
@pytest.mark.slow
def test_an_edit_compiles_again_just_what_depends_on_it(built, old, new, change, stale):
    assert module_of(SOURCE)["run"]() == 376
    assert (built, old in SOURCE) == (["outer", "callee"], True)
    assert module_of(SOURCE.replace(old, new))["run"]() == 376 + change
    assert built[2:] == stale


def test_a_constant_read_through_a_module_is_watched(built, monkeypatch):
    before = module_of(SOURCE)["run"]()
    monkeypatch.setattr("yukon_env.compiled.keyset.FIRST_SIZE", 257)
    assert module_of(SOURCE)["run"]() == before + 1


def test_a_global_that_cannot_be_watched_is_refused(built):
    with pytest.raises(TypeError, match="could not tell when it changes"):
        module_of(SOURCE.replace("10, 0", "object(), 0"))["run"]()


def test_a_damaged_file_is_compiled_again(built, tmp_path):
    module_of(SOURCE)["callee"](1)
    [file] = tmp_path.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:-1])
    assert (module_of(SOURCE)["callee"](1), built) == (100, ["callee"] * 2)


@pytest.mark.parametrize(
    ("name", "value", "suits"),
    [
        ("yukon_env.compiled.jit.HOST", Target("another of the family", HOST.features), True),
        ("yukon_env.compiled.jit.PORTABLE", Target("x86-64", ""), False),
        ("numba.__version__", "0.1", False),
        ("llvmlite.__version__", "0.1", False),
        ("sys.implementation.cache_tag", "cpython-399", False),
        ("numba.config.BOUNDSCHECK", 0, False),
    ],
)
def test_a_carried_kernel_runs_only_where_it_suits(
    built, tmp_path, monkeypatch, name, value, suits
):
    monkeypatch.setattr(kernel_cache, "CARRIED", tmp_path / "carried")
    monkeypatch.setattr(jit, "compiler_fingerprint", jit.compiler_fingerprint.__wrapped__)
    callee = module_of(SOURCE)["callee"]
    callee.build(*callee.declared, PORTABLE, [kernel_cache.CARRIED])
    monkeypatch.setattr(name, value)
    assert module_of(SOURCE)["callee"](2) == 200
    assert len(built) == (1 if suits else 2)


def test_a_family_needs_every_instruction_of_its_level():
    v3 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3,+avx,+avx2,+bmi,+bmi2,+f16c,+fma"
    v3 += ",+lzcnt,+movbe,+xsave,+avx512f,+avx512cd"
    assert Target("knl", v3 + ",-avx512bw").family() == ("x86-64-v3", "")
    assert Target("new", v3 + ",+avx512bw,+avx512dq,+avx512vl").family() == ("x86-64-v4", "")
    assert Target("old", v3.replace("+fma", "-fma")).family() == ("x86-64-v2", "")
    assert Target("arm", "+neon").family() == ("arm", "+neon")


def launch(folder, code, **variables):
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    kept = {name: value for name, value in os.environ.items() if name not in unset}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code], cwd=folder, env=kept | variables, **pipes
    )


def outcome(process):
    printed, notice = process.communicate()
    assert process.returncode == 0, notice
    return printed, "This happens once" in notice


@pytest.mark.slow
def test_processes_wait_for_one_another_and_a_killed_one_blocks_nobody(tmp_path):
    def builders():
        return list(tmp_path.glob("building-*"))

    (tmp_path / "hold").touch()
    first = launch(tmp_path, SMALL, NUMBA_CACHE_DIR=str(tmp_path))
    wait_until(builders, first)
    hasty = "from yukon_env.compiled import notice; notice._SECONDS_A_LINE = 0" + SMALL
    others = [launch(tmp_path, hasty, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    for other in others:
        assert "This happens once" in other.stderr.readline()
        assert "another process is compiling __main__.answer" in other.stderr.readline()
    assert len(builders()) == 1
    first.kill()
    first.communicate()
    (tmp_path / "hold").unlink()
    assert [outcome(other)[0] for other in others] == ["42\n"] * 2
    assert len(builders()) == 2


@pytest.mark.slow
def test_with_a_read_only_install_and_no_home_the_cache_works_and_follows_the_rules(tmp_path):
    copy = Path(
        shutil.copytree(
            ROOT / "yukon_env", tmp_path / "yukon_env", ignore=lambda *_: ["__pycache__"]
        )
    )
    # Files where the folders would go stop root too, as permissions would not.
    (copy / "compiled" / "__pycache__").touch()
    (tmp_path / "home").touch()

    def listed():
        return outcome(
            launch(tmp_path, LEGAL_MOVES, HOME=str(tmp_path / "home"), TMPDIR=str(tmp_path))
        )

    moves, compiled = listed()
    assert compiled
    rules = copy / "engine" / "rules.py"
    rules.write_text("# A comment.\n" + rules.read_text())
    assert listed() == (moves, False)
    rules.write_text(rules.read_text().replace('russian", rises=(1,)', 'russian", rises=(2,)'))
    changed, compiled = listed()
    assert compiled
    assert changed != moves

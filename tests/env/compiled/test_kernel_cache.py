import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

CODE = "import yukon_env; print(yukon_env.Position.deal('russian', 1).legal_moves())"


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "yukon_env", tmp_path / "yukon_env", ignore=lambda *_: ["__pycache__"])
    return tmp_path


def launch(folder, **variables):
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    kept = {name: value for name, value in os.environ.items() if name not in unset}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", CODE],
        cwd=folder,
        env=kept | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def outcome(process):
    moves, notice = process.communicate()
    assert process.returncode == 0, notice
    return moves, "compiling" in notice


def test_the_cache_is_shared_and_never_stale(copy):
    [moves], compiled = map(set, zip(*map(outcome, [launch(copy) for _ in range(3)]), strict=True))
    assert True in compiled
    assert outcome(launch(copy)) == (moves, False)

    # The kernel that lists moves is two imports away from this file.
    rules = copy / "yukon_env" / "engine" / "rules.py"
    rules.write_text(rules.read_text().replace('russian", rises=(1,)', 'russian", rises=(2,)'))
    changed, compiled = outcome(launch(copy))
    assert compiled
    assert changed != moves

    for file in copy.rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:500])
    assert outcome(launch(copy)) == (changed, True)


def test_it_runs_where_neither_the_install_nor_home_can_be_written(copy):
    # Files where the folders would go stop root too, as permissions would not.
    for package in copy.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (copy / "home").touch()
    variables = {"HOME": str(copy / "home"), "TMPDIR": str(copy)}
    assert [outcome(launch(copy, **variables))[1] for _ in range(2)] == [True, False]

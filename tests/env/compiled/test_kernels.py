import os
import subprocess
import sys
import tomllib

from helpers import ROOT, YUKON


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

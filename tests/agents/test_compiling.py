"""`yukon compile`. A fixture in `conftest.py` checks that no test needs any other kernel."""

import importlib
import pkgutil
import runpy
import subprocess

import pytest
from helpers import ROOT, YUKON

import yukon_agents
import yukon_env
from yukon_env.compiled import KERNELS


def test_it_finds_every_kernel(yukon):
    yukon.text("compile")
    for package in (yukon_env, yukon_agents):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    ours = [kernel for name, kernel in KERNELS.items() if name.startswith("yukon_")]
    count = sum(len(kernel.declared) for kernel in ours)
    said = subprocess.check_output([*YUKON, "compile"], text=True)
    assert said == f"All {count} kernels are ready; 0 of them had to be built.\n"


@pytest.fixture
def two_kernels(monkeypatch):
    """Workers are new processes, so the cache's folder is set for them too."""
    names = "yukon_env.position._legal_moves", "yukon_env.engine.games.copy_games"
    monkeypatch.setattr("yukon_agents.compiling.KERNELS", {name: KERNELS[name] for name in names})

    def cache_in(folder):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
        monkeypatch.setattr("numba.config.CACHE_DIR", str(folder))

    return cache_in


def test_it_builds_what_is_missing(yukon, two_kernels, tmp_path):
    two_kernels(tmp_path)
    assert yukon.json("compile") == {"kernels": 2, "compiled": 2}
    assert len(list(tmp_path.rglob("*.kernel"))) == 2
    assert yukon.json("compile") == {"kernels": 2, "compiled": 0}


def test_a_cache_that_cannot_be_written_is_named(yukon, two_kernels, tmp_path):
    (tmp_path / "file").touch()
    two_kernels(tmp_path / "file")
    assert "kernels cannot be saved in" in yukon.error("compile --workers 1")


def test_on_macos_the_wheel_gets_a_tag_that_pip_takes(monkeypatch, tmp_path):
    from packaging.tags import mac_platforms

    monkeypatch.setenv("YUKON_WHEEL_KERNELS", str(tmp_path))
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.mac_ver", lambda: ("14.5", ("", "", ""), "arm64"))
    monkeypatch.setattr("sysconfig.get_platform", lambda: "macosx-14.5-arm64")
    hook, data = runpy.run_path(ROOT / "hatch_build.py")["CarryKernels"], {}
    hook.initialize(None, "standard", data)
    assert data["tag"].removeprefix("py3-none-") in mac_platforms((14, 5), "arm64")

import gc
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from yukon_agents.cli import main
from yukon_env.compiled import KERNELS
from yukon_env.compiled.jit import Kernel

# Tests run side by side, and torch's threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Many tests start a process, which would otherwise read torch from its source each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Numba's dispatcher then looks at the types of each call, for `only_declared_kernels`.
Kernel.direct = property(lambda self: self)

# The same examples in every run, and no database written into the source tree.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The collector would otherwise walk all of torch's objects again and again.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def only_declared_kernels():
    """Whatever a test runs, `yukon compile` must have built."""
    yield
    for name, kernel in KERNELS.items():
        if name.startswith("yukon_"):
            for signature in set(kernel._loaded).difference(kernel.declared):
                del kernel._loaded[signature]
                pytest.fail(f"{name} was compiled for {signature.args}, unlike its annotations")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("REQUIRE_SHARED_DATA") else pytest.skip)("no ../shared/data")
    return folder


def installed(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(
            f"no {names[0]} on PATH"
        )
    return path


@pytest.fixture(scope="module")
def browser():
    path = installed("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def firefox(tmp_path):
    """Playwright cannot drive a stock Firefox, so Mozilla's own driver does."""
    path = installed("firefox-esr", "firefox")
    from marionette_driver.marionette import Marionette

    driver = Marionette(bin=path, port=0, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    driver.start_session()
    yield driver
    driver.quit(in_app=False)


class Command:
    """Runs `yukon` in this process, in the test's own folder."""

    def __init__(self, capfd):
        self._capfd = capfd

    def _run(self, line, more):
        code = main([*line.split(), *map(str, more)])
        return code, *self._capfd.readouterr()

    def text(self, line, *more):
        code, out, error = self._run(line, more)
        assert code == 0, error
        return out

    def notice(self, line, *more):
        code, _, error = self._run(line, more)
        assert code == 0, error
        return error

    def json(self, line, *more):
        return json.loads(self.text(line, *more, "--json"))

    def error(self, line, *more, traceback=False):
        code, out, error = self._run(line, more)
        assert (code, out) == (2, ""), error
        assert ("Traceback" in error) == traceback, error
        return error


@pytest.fixture
def yukon(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    return Command(capfd)

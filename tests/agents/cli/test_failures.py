"""No hang and no traceback: one line that names the cause."""

import os
import signal
import subprocess
import sys
import threading
from importlib import metadata
from pathlib import Path

import pytest
from helpers import FIXTURES, YUKON, make_vec, rows_in, start, wait_until

from yukon_agents.evaluation.workers import Workers
from yukon_agents.storage.files import replace_file
from yukon_agents.support.console import shell_word
from yukon_agents.support.interrupts import interruptibly
from yukon_env import Position
from yukon_env.solver import api, solve

resource = pytest.importorskip("resource")


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


@pytest.mark.parametrize("line", ["--version", "train --version", "solve --version"])
def test_the_version_is_ours(yukon, line):
    assert yukon.text(line).strip() == metadata.version("yukon-env")


@pytest.mark.parametrize(
    "flag", ["--count", "--seed", "--effort", "--workers", "--max-states", "--face-down"]
)
def test_a_fraction_is_not_rounded(yukon, flag):
    error = yukon.error(f"evaluate {flag} 1.5")
    assert flag in error
    assert "whole number" in error


def test_a_comma_inside_a_number_is_named(yukon):
    for deals in ("1:10,000", "1,000", "test:0:1,000,000", "0:2,500"):
        assert "comma" in yukon.error(f"solve --deals {deals}")
    assert yukon.json("solve --deals 3,8,20:30 --count 1e1")["deals"] == 10


def test_a_mode_that_hints_ignore_is_named(yukon):
    assert "thoughtful has no effect" in yukon.notice("hint --deals 1 --mode thoughtful")


def test_the_solver_returns_to_python_often_and_searches_alike(monkeypatch):
    position, calls, solver = Position.deal("alaska", 0), [], api._solver
    expected = solve(position)
    monkeypatch.setattr(api, "_STATES_A_CALL", 300)
    monkeypatch.setattr(api, "_solver", lambda kind: lambda *a: calls.append(1) or solver(kind)(*a))
    assert solve(position) == expected
    assert len(calls) >= expected.states // 500


@pytest.mark.slow
def test_ctrl_c_stops_a_long_search(yukon):
    # Unpruned, and with returns, this deal is far beyond any limit.
    line = "solve --game yukon --foundation-returns --without all --workers 1 --deals"
    yukon.text(f"{line} 0:2 --max-states 9")
    hard = next(n for n in range(99) if yukon.json(f"{line} {n} --max-states 1e6")["unknown"])
    with start(f"{line} {hard} --max-states 2e8 --out rows.jsonl") as process:
        status = Path(f"/proc/{process.pid}/statm")
        wait_until(lambda: int(status.read_text().split()[1]) * 4096 > 4e8, process)
        process.send_signal(signal.SIGINT)
        assert "carries on" in process.communicate()[1]
    assert (process.returncode, rows_in("rows.jsonl")) == (130, [])


def test_ctrl_c_does_not_wait_for_a_players_long_search():
    def search():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        finished.append(may_finish.wait(60))

    may_finish, finished = threading.Event(), []
    with pytest.raises(KeyboardInterrupt):
        interruptibly(10**6, search)
    assert threading.active_count() > 1
    assert finished == []
    may_finish.set()
    assert interruptibly(10**6, lambda: 5) == 5


def test_show_streams():
    with start("show --deals 0:10000000000") as process:
        assert process.stdout.readline().strip() == str(Position.deal("russian", 0))
        process.stdout.close()
        assert "Traceback" not in process.stderr.read()


@pytest.mark.slow
def test_small_files_need_little_memory_and_the_solver_says_what_it_needs(yukon):
    yukon.text("solve --deals 1")
    one = {"preexec_fn": limited_to(2 * 2**30), "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    with start(f"plot {FIXTURES / 'run-format-1'}", **one) as process:
        assert process.communicate()[0] == "Wrote curves.png\n"
    with start("solve --deals 1 --max-states 2e8", **one) as process:
        [line] = process.communicate()[1].splitlines()
    assert "out of memory: the solver needs up to 10.4 GB" in line


def test_a_batch_that_does_not_fit_says_so(monkeypatch):
    monkeypatch.setattr("yukon_env.episodes.batch._LONGEST_HISTORY", 2**38)
    with pytest.raises(MemoryError, match="lower num_envs"):
        make_vec("russian", 2**16, max_episode_steps=2**38)


@pytest.mark.slow
def test_a_name_that_the_console_cannot_encode(yukon):
    command = [*YUKON, "plot", FIXTURES / "run-format-1", "--to", "кривые.png"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert shown.startswith(b"Wrote \\u043a")


def test_to_follows_a_link_and_spares_a_read_only_file(yukon):
    Path("real.npz").write_text("old")
    Path("link.npz").symlink_to("real.npz")
    yukon.text("export --agent greedy --deals 1 --to link.npz")
    content = Path("real.npz").read_bytes()
    assert Path("link.npz").is_symlink()
    assert content.startswith(b"PK")
    Path("real.npz").chmod(0o444)
    assert "read-only" in yukon.error("export --agent greedy --deals 2 --to link.npz")
    assert Path("real.npz").read_bytes() == content


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    def interrupted():
        yield b"first " * 9999
        replace_file(tmp_path / "out", b"second")
        yield b"end"

    replace_file(tmp_path / "out", interrupted())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first " * 9999 + b"end"]


def test_a_failed_minari_export_frees_its_id(yukon, tmp_path, monkeypatch):
    from minari.dataset._storages.hdf5_storage import HDF5Storage

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    line = "export --agent greedy --deals 0:2 --minari mine-v0"
    with monkeypatch.context() as patch:
        patch.setattr(HDF5Storage, "update_episodes", full)
        assert "No space left" in yukon.error(line)
    assert "Wrote 2 games" in yukon.text(line)


def test_what_windows_needs(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert Workers(200).local_count() <= 61
    assert [shell_word(text) for text in (r"runs\a-1", "my runs&co")] == [
        r"runs\a-1",
        '"my runs&co"',
    ]

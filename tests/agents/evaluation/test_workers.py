import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import loky
import pytest
from helpers import JOBS, dask_cluster, rows_in, start, wait_until

import yukon_agents as agents
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.storage.settings import settings_of
from yukon_env import WorkError
from yukon_env.deal_lists import deal_list


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_rows(yukon):
    with dask_cluster() as (address, workers):
        for job, kills in zip(JOBS, (True, False), strict=True):
            here, there = Path(f"here-{kills}.jsonl"), Path(f"there-{kills}.jsonl")
            yukon.text(f"{job} --out {here} --workers 1")
            with start(f"{job} --out {there} --cluster {address} --json") as process:
                if kills:
                    wait_until(lambda f=there: f.exists() and f.stat().st_size > 10**6, process)
                    workers[0].kill()
                    assert there.stat().st_size < here.stat().st_size
                assert json.loads(process.communicate()[0])["game"] == "russian"
            assert there.read_bytes() == here.read_bytes()


def large_result(chunk):
    time.sleep(0.01)
    return bytes(20_000_000)


@pytest.mark.slow
def test_stopping_does_not_wait_for_a_half_sent_result():
    for _ in range(3):
        results = map_chunks(large_result, deal_list("0:100000"), 0, Workers(2))
        others = len(multiprocessing.active_children())
        while len(multiprocessing.active_children()) <= others:
            next(results)
        next(results)
        stopping = threading.Thread(target=results.close, daemon=True)
        stopping.start()
        stopping.join(120)
        assert not stopping.is_alive()


def dies(chunk):
    os._exit(1)


def test_a_dead_local_worker_is_named():
    with pytest.raises(WorkError, match="a worker process died"):
        list(map_chunks(dies, deal_list("0:9"), 0, Workers(2), fixed=2))


@pytest.fixture
def cluster(yukon):
    """Gives a function that starts a scheduler and workers, and returns its address and process."""
    from distributed import Client

    servers = []

    def dask(*arguments, before=""):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [
            sys.executable,
            "-c",
            f"import sys; {before}from dask.__main__ import main; main()",
        ]
        command += [*arguments, "--scheduler-file", "scheduler.json", *local]
        allowed = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
        servers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, env=allowed))

    def launch(before=""):
        dask("scheduler", "--port", "0", before=before)
        dask("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file="scheduler.json", timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
            return client.scheduler.address, *servers

    yield launch
    for server in servers:
        server.kill()
        server.wait()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "cause"), [(0, "lost the Dask scheduler"), (1, "workers keep dying")]
)
def test_a_lost_cluster_is_one_line_and_keeps_the_rows(cluster, victim, cause):
    address, *servers = cluster()
    out = Path("rows.jsonl")
    with start(f"solve --deals 0:10000000 --out {out} --cluster {address}") as process:
        wait_until(lambda: out.exists() and out.stat().st_size > 10**5, process)
        servers[victim].kill()
        error = process.communicate(timeout=200)[1]
    assert (process.returncode, "Traceback" in error) == (2, False), error
    assert cause in error.splitlines()[-1]
    assert len(rows_in(out)) > 100


@pytest.mark.slow
def test_a_scheduler_without_the_package_is_named(cluster):
    address, *_ = cluster("sys.modules['yukon_agents'] = None; ")
    with start(f"solve --deals 0:9 --cluster {address}") as process:
        [line] = process.communicate()[1].splitlines()
    assert "on the scheduler and on every worker" in line


def wins_of_greedy(_):
    return int(agents.evaluate("greedy", deals="0:400", batch=100, workers=2).won["greedy"].sum())


@pytest.mark.slow
@pytest.mark.parametrize(
    "pool",
    [lambda: multiprocessing.get_context("spawn").Pool(1), lambda: loky.ProcessPoolExecutor(1)],
)
def test_evaluate_works_inside_a_pools_worker(pool):
    with pool() as workers:
        assert list(workers.map(wins_of_greedy, [0])) == [wins_of_greedy(0)]


@pytest.mark.slow
def test_forked_workers_draw_their_own_numbers_and_send_back_any_error(yukon):
    Path("odd.py").write_text(
        "import os, time, numpy as np\n"
        "class Odd(Exception):\n"
        "    def __init__(self, one, two): super().__init__(f'{one} {two}')\n"
        "def play(observation, mask):\n"
        "    open(f'drew-{np.random.randint(2**30)}-{os.getpid()}', 'w').close()\n"
        "    while len({name.split('-')[2] for name in os.listdir() if 'drew' in name}) < 2:\n"
        "        time.sleep(0.01)\n"
        "    raise Odd('my', 'fault')\n"
        "np.random.seed(0)\n"
    )
    with start("evaluate --agent odd:play --deals 0:4 --batch 1 --workers 2") as process:
        assert "raised Odd: my fault" in process.communicate()[1].splitlines()[-1]
    drawn = [file.name.split("-")[1] for file in Path().glob("drew-*")]
    assert len(set(drawn)) == len(drawn) > 1


def test_all_cores_means_a_containers_quota(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 3)
    assert Workers().local_count() == settings_of({"threads": "all"}).threads == 3

"""Where chunks of deals, or runs, are worked on: here, in local processes, or on a Dask cluster.

The last two are a `concurrent.futures.Executor`, and results come back in the order of the deals.
"""

import contextlib
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from typing import NamedTuple, TypeVar

import numpy as np

from yukon_agents.players.loading import PlayerSpec
from yukon_agents.support.console import say
from yukon_agents.support.extras import require_extra
from yukon_agents.support.threads import all_cores
from yukon_agents.support.user_code import blame_in
from yukon_env.deal_lists import Deals
from yukon_env.errors import InputError, WorkError, whole_number

_CHUNK_SECONDS = 0.3
_LARGEST_CHUNK = 2048
# How far others may run ahead of one slow chunk, for each worker.
_LEAD = 64
_MOST_ON_WINDOWS = 60

Result = TypeVar("Result")
_Task = tuple[Deals, *tuple[object, ...]]


def _is_a_worker() -> bool:
    """A daemon may have no children, and loky's and joblib's workers refuse to fork."""
    process = multiprocessing.current_process()
    return process.daemon or type(process).__name__.startswith("Loky")


class Workers(NamedTuple):
    processes: int | None = None  # None for all cores
    cluster: str | None = None

    def local_count(self) -> int:
        wanted = all_cores() if self.processes is None else self.processes
        count = whole_number("workers", wanted, 1, 1024)
        if _is_a_worker():
            return 1
        return min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count

    def started(self, most: int) -> contextlib.AbstractContextManager[tuple[futures.Executor, int]]:
        """An executor for up to `most` jobs at once, and how many it runs."""
        if self.cluster:
            return _cluster(self.cluster)
        return _this_process() if _is_a_worker() else _processes(min(self.local_count(), most))

    def suited_to(self, players: Sequence[PlayerSpec]) -> "Workers":
        """Players in memory and text players stay in this process, unless workers are named."""
        self.local_count()
        in_memory = [player for player in players if player.in_memory]
        is_text = any(player.is_text for player in players)
        if (in_memory or is_text) and self in (Workers(), Workers(1)):
            return Workers(1)
        for player in in_memory:
            import cloudpickle

            try:
                cloudpickle.dumps(player)
            except (TypeError, pickle.PicklingError) as error:
                raise InputError(
                    f"player {player.name} cannot be sent to a worker ({error}); use workers=1"
                ) from error
        return self


def serve_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr
    np.random.seed()  # Or every forked worker would draw the same numbers.

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if sys.platform != "win32":  # There a process keeps the id of a parent that has gone.
        threading.Thread(target=watch, daemon=True).start()


def in_a_worker(work: Callable[..., Result], *arguments: object) -> Result:
    """An error that cannot be unpickled would look like the death of the worker."""
    import cloudpickle

    try:
        return work(*arguments)
    except Exception as error:
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            sent = RuntimeError(f"{type(error).__name__}: {error}")
            sent.__notes__ = getattr(error, "__notes__", [])
            raise sent from error
        raise


@contextlib.contextmanager
def _this_process() -> Iterator[tuple[futures.Executor, int]]:
    with futures.ThreadPoolExecutor(1) as executor:
        yield executor, 1


@contextlib.contextmanager
def _processes(count: int) -> Iterator[tuple[futures.Executor, int]]:
    import loky

    # Forked workers start at once with the kernels loaded, but threads do not survive a fork.
    quiet = sys.platform == "linux" and "torch" not in sys.modules and threading.active_count() == 1
    start = (
        {"context": multiprocessing.get_context("fork")}
        if quiet
        else {"env": {"OMP_NUM_THREADS": "1"}}
    )
    pool = loky.ProcessPoolExecutor(
        count, initializer=serve_parent, initargs=(os.getpid(),), **start
    )
    try:
        yield pool, count
    except futures.BrokenExecutor as error:
        raise WorkError("a worker process died, perhaps out of memory") from error
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _unlogged(*names: str) -> Iterator[None]:
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[tuple[futures.Executor, int]]:
    require_extra("distributed", "cluster", "--cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    # Dask logs a traceback for each failure that is reported in one line below.
    with _unlogged("distributed", "distributed.client", "tornado.application"), client:
        try:
            threads = sum(client.nthreads().values())
            if not threads:
                say("The cluster has no workers yet; waiting for one.")
            yield client.get_executor(pure=False), max(threads, 2)
        except KilledWorker as error:
            raise WorkError(
                "the cluster's workers keep dying on this work, perhaps out of memory"
            ) from error
        except Exception as error:
            if blame_in(error):
                raise
            if isinstance(error, ModuleNotFoundError) or "deserialization" in str(error):
                raise WorkError(
                    "the cluster cannot load the work; install this release of yukon-env, and any "
                    "player of your own, on the scheduler and on every worker"
                ) from error
            if isinstance(error, futures.CancelledError) or client.status != "running":
                raise WorkError(f"lost the Dask scheduler at {address}") from error
            raise


def _timed(job: Callable[..., Result], task: _Task) -> tuple[Result, float]:
    started = time.perf_counter()
    return job(*task), (time.perf_counter() - started) / len(task[0])


def _next_size(size: int, seconds_a_deal: float) -> int:
    return max(1, min(4 * size, int(_CHUNK_SECONDS / (seconds_a_deal + 1e-9)), _LARGEST_CHUNK))


def map_chunks(
    job: Callable[..., Result],
    deals: Deals,
    start: int,
    workers: Workers,
    fixed: int | None = None,
    arguments: Callable[[int, int], tuple[object, ...]] = lambda start, stop: (),
) -> Generator[Result, None, None]:
    """The job's result for each chunk from index `start`.

    Chunks end at multiples of `fixed`, or else are sized to take a moment. After the chunk, the
    job gets the `arguments` of its range.
    """
    count, size = workers.local_count(), 1

    def take(most: int) -> _Task:
        nonlocal start
        chunk = deals[start : start + (fixed - start % fixed if fixed else most)]
        start += len(chunk)
        return chunk, *arguments(start - len(chunk), start)

    # The first deals run here, so that kernels compile once and a short job starts no process.
    alone_until = time.perf_counter() + (0 if fixed else 0.1)
    while start < len(deals) and not workers.cluster:
        if count > 1 and time.perf_counter() >= alone_until and start + (fixed or 1) < len(deals):
            break
        result, seconds = _timed(job, (task := take(size if count == 1 else min(size, 16))))
        size = _next_size(len(task[0]), seconds)
        yield result
    if start == len(deals):
        return

    with workers.started(-((start - len(deals)) // (fixed or 1))) as (executor, count):
        ordered: deque[futures.Future[tuple[Result, float]]] = deque()
        running: set[futures.Future[tuple[Result, float]]] = set()
        while ordered or start < len(deals):
            while start < len(deals) and len(running) < 2 * count and len(ordered) < _LEAD * count:
                task = take(min(size, 1 + (len(deals) - start) // (4 * count)))
                ordered.append(executor.submit(in_a_worker, _timed, job, task))
                running.add(ordered[-1])
            done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
            while ordered and ordered[0].done():
                yield ordered.popleft().result()[0]
            for future in done:
                size = _next_size(size, future.result()[1])

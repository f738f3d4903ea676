"""Where chunks of deals run: here, in local processes, or on a Dask cluster.

All three are a `concurrent.futures.Executor`, and results come back in the order of the deals.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent import futures
from typing import NamedTuple, TypeVar

from yukon_agents.evaluation.deal_list import Chunk, DealList
from yukon_agents.support.extras import require_extra
from yukon_env.errors import InputError, whole_number

_CHUNK_SECONDS = 0.3
_LARGEST_CHUNK = 2048
# How far others may run ahead of one slow chunk, for each worker.
_LEAD = 64

Result = TypeVar("Result")


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(NamedTuple):
    processes: int | None = None  # None for all cores
    cluster: str | None = None

    def local_count(self) -> int:
        wanted = all_cores() if self.processes is None else self.processes
        return whole_number("workers", wanted, 1, 1024)


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr
    parent = multiprocessing.parent_process()

    def watch() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _processes(count: int) -> Iterator[tuple[futures.Executor, int]]:
    # Forked workers start at once with the kernels loaded, but threads do not survive a fork.
    quiet = sys.platform == "linux" and "torch" not in sys.modules and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if quiet else "spawn")
    others = set(multiprocessing.active_children())
    with futures.ProcessPoolExecutor(count, context, _serve_parent) as pool:
        try:
            yield pool, count
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            # The pool would wait for good on a result that a worker was halfway through sending.
            pool._result_queue._writer.close()  # type: ignore[attr-defined]
            if isinstance(error, futures.BrokenExecutor):
                raise InputError("a worker process died, perhaps out of memory") from error
            raise


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[tuple[futures.Executor, int]]:
    require_extra("distributed", "cluster", "--cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            print("The cluster has no workers yet; waiting for one.", file=sys.stderr)
        yield client.get_executor(pure=False), max(threads, 2)


def _timed(job: Callable[[Chunk], Result], chunk: Chunk) -> tuple[Result, float]:
    started = time.perf_counter()
    return job(chunk), (time.perf_counter() - started) / len(chunk.numbers)


def _next_size(size: int, seconds_a_deal: float) -> int:
    return max(1, min(4 * size, int(_CHUNK_SECONDS / (seconds_a_deal + 1e-9)), _LARGEST_CHUNK))


def map_chunks(
    job: Callable[[Chunk], Result], deals: DealList, start: int, workers: Workers
) -> Generator[Result, None, None]:
    """The job's result for each chunk from index `start`. Chunks are sized to take a moment."""
    count, size = workers.local_count(), 1
    # The first deals run here, so that kernels compile once and a short job starts no process.
    alone_until = time.perf_counter() + 0.1
    while start < len(deals) and not workers.cluster:
        if count > 1 and time.perf_counter() > alone_until and start + 1 < len(deals):
            break
        chunk = deals.chunk(start, size if count == 1 else min(size, 16))
        result, seconds = _timed(job, chunk)
        start, size = start + len(chunk.numbers), _next_size(len(chunk.numbers), seconds)
        yield result
    if start == len(deals):
        return

    place = _cluster(workers.cluster) if workers.cluster else None
    with place or _processes(min(count, len(deals) - start)) as (executor, count):
        ordered: deque[futures.Future[tuple[Result, float]]] = deque()
        running: set[futures.Future[tuple[Result, float]]] = set()
        while ordered or start < len(deals):
            while start < len(deals) and len(running) < 2 * count and len(ordered) < _LEAD * count:
                chunk = deals.chunk(start, min(size, 1 + (len(deals) - start) // (4 * count)))
                ordered.append(executor.submit(_timed, job, chunk))
                running.add(ordered[-1])
                start += len(chunk.numbers)
            done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
            for future in done:
                size = _next_size(size, future.result()[1])
            while ordered and ordered[0].done():
                yield ordered.popleft().result()[0]

"""Leaving the caller's process as it was found, also when it has other threads."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np

# Held while the global generators are seeded for one thread's use, and while they are read or set.
_GENERATORS = threading.RLock()


@contextlib.contextmanager
def own_random_state() -> Iterator[None]:
    """Put back Python's and NumPy's global generators, which some libraries draw from."""
    with _GENERATORS:
        python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        with _GENERATORS:
            random.setstate(python)
            np.random.set_state(numpy)


@contextlib.contextmanager
def own_torch_threads() -> Iterator[None]:
    """Put back torch's thread count and cuDNN's switches."""
    import torch

    threads, cudnn = torch.get_num_threads(), torch.backends.cudnn
    switches = cudnn.deterministic, cudnn.benchmark
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        cudnn.deterministic, cudnn.benchmark = switches


@contextlib.contextmanager
def torch_seeded(seed: int) -> Iterator[None]:
    """For code that can only draw from the global generators, as a new torch layer does.

    They are seeded, used by one thread at a time, and put back.
    """
    import torch

    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)  # type: ignore[no-untyped-call]
    with _GENERATORS, own_random_state(), torch.random.fork_rng(gpus):
        random.seed(seed)
        np.random.seed(seed)
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[n] for n in gpus),
        ):
            generator.manual_seed(seed)
        yield

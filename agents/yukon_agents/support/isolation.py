"""Leaving the caller's process as it was found."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def own_random_state() -> Iterator[None]:
    """Put back Python's and NumPy's global generators, which Stable-Baselines3 seeds and uses."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextlib.contextmanager
def own_torch_state() -> Iterator[None]:
    """`own_random_state`, and also torch's generators, thread count and cuDNN switches."""
    import torch

    threads, cudnn = torch.get_num_threads(), torch.backends.cudnn
    switches = cudnn.deterministic, cudnn.benchmark
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)  # type: ignore[no-untyped-call]
    try:
        with own_random_state(), torch.random.fork_rng(gpus):
            yield
    finally:
        torch.set_num_threads(threads)
        cudnn.deterministic, cudnn.benchmark = switches

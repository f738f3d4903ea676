"""One piece of work on several cores. The work must release the GIL, as kernels and torch do."""

from collections.abc import Callable, Sequence
from concurrent import futures
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def all_cores() -> int:
    """Those that this process may use, by its affinity and by a container's quota."""
    import loky

    return int(loky.cpu_count())


def even_slices(size: int, count: int) -> list[slice]:
    """At most `count` of them, none empty."""
    count = min(count, size)
    cuts = [size * part // count for part in range(count + 1)] if size else []
    return [slice(*pair) for pair in pairwise(cuts)]


class Team:
    """The calling thread, and `size - 1` more that end when the team is dropped."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._others = futures.ThreadPoolExecutor(max(size - 1, 1))

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Work on one item in each thread."""
        others = [self._others.submit(work, item) for item in items[1:]]
        try:
            own = [work(item) for item in items[:1]]
        except BaseException:
            futures.wait(others)
            raise
        return own + [other.result() for other in others]

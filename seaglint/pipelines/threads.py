"""Splits a kernel's rows or tiles between threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


class Threads:
    """The caller's thread and `count - 1` more, which end when this object is dropped."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1), thread_name_prefix="kernel")

    def split(self, work: Callable[[int, int], Result], size: int) -> list[Result]:
        """Call `work(start, stop)` on even parts of `range(size)`, and return the results in order."""
        parts = max(min(self.count, size), 1)
        edges = [size * part // parts for part in range(parts + 1)]
        others = [self._pool.submit(work, edges[part], edges[part + 1]) for part in range(1, parts)]
        return [work(edges[0], edges[1]), *(other.result() for other in others)]

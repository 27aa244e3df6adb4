"""How the project's loops are compiled, and spread over threads.

numba's own parallel layers are unsafe under either threads or fork, so kernels release the GIL and
run on an ordinary thread pool. numba itself is imported at a kernel's first call: commands that run
none start a quarter of a second sooner.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that is called from Python, and calls no other such function."""

    @functools.cache
    def compiled() -> Callable[P, R]:
        import numba

        dispatcher: Callable[P, R] = numba.njit(nogil=True, cache=True)(function)
        return dispatcher

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return compiled()(*args, **kwargs)

    return call


@functools.cache
def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cpu_count(), thread_name_prefix="mnemolog-kernel")


os.register_at_fork(after_in_child=_pool.cache_clear)


def in_slices(work: Callable[[int, int], R], size: int, min_slice: int) -> list[R]:
    """Call `work(start, end)` on slices that cover `range(size)`, up to one for each core."""
    if (slices := min(cpu_count(), size // max(min_slice, 1))) <= 1:
        return [work(0, size)]
    first, *others = pairwise(size * index // slices for index in range(slices + 1))
    futures = [_pool().submit(work, *bounds) for bounds in others]
    return [work(*first), *(future.result() for future in futures)]

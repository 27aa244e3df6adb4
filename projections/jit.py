"""How the project's loops are run: interpreted at first, compiled once that pays, and spread over threads.

A short program on a small scope never imports numba. A process that goes on loads the compiled loops from
numba's cache, and has any that are missing compiled by another process. Only large input waits for that.

numba's own parallel layers are unsafe under either threads or fork, so kernels release the GIL and
run on an ordinary thread pool.
"""

import functools
import importlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from mnemolog.projections import compiler
from mnemolog.projections.cpus import cpu_count

P = ParamSpec("P")
R = TypeVar("R")
_Test = Callable[[tuple[Any, ...]], bool]

_SMALL_ELEMENTS = 1 << 18  # in all of a call's arrays; a signature has 128
_LOADING_SECONDS = 0.5  # about what it costs to start numba and load a recall's kernels


class Kernel(Generic[P, R]):
    """A function with a plain and a compiled form, which give the same bits."""

    plain_seconds_left = _LOADING_SECONDS  # for all kernels together
    always_compiled = False

    def __init__(self, plain: Callable[P, R], load: Callable[[], Any], is_small: _Test) -> None:
        functools.update_wrapper(self, plain)
        self.plain, self._load, self._is_small = plain, load, is_small

    def __reduce__(self) -> str:
        return self.plain.__name__

    @functools.cached_property
    def compiled(self) -> Any:
        """numba's dispatcher."""
        return compiler.watched(self._load())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if Kernel.plain_seconds_left <= 0 or not self._may_interpret(args):
            Kernel.plain_seconds_left = 0
            try:
                return self.compiled(*args, **kwargs)  # type: ignore[no-any-return]
            except compiler.NotCompiledError as missing:
                types = missing.types
            if not (self._may_interpret(args) and compiler.in_background(self, types)):
                return compiler.now(self, types)(*args, **kwargs)  # type: ignore[no-any-return]
        started = time.thread_time()
        with np.errstate(all="ignore"):  # hashes overflow
            result = self.plain(*args, **kwargs)
        Kernel.plain_seconds_left -= time.thread_time() - started
        return result

    def _may_interpret(self, arguments: tuple[Any, ...]) -> bool:
        return self._is_small(arguments) and not Kernel.always_compiled


def _has_few_elements(arguments: tuple[object, ...]) -> bool:
    return _elements(arguments) <= _SMALL_ELEMENTS


def _elements(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_elements, value))
    return value.size if isinstance(value, np.ndarray) else 0


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A loop that is its own plain form. It is called from Python, and calls no other kernel.

    The project's plain functions that it calls are compiled into it. A call from Python costs as much as a
    small scope's whole loop, so steps that follow one another belong in one kernel.

    numba widens scalars and numpy does not, so read a float32 with `np.float64` and a byte with `int`. Take
    `exp` and `log1p` from `math`, square by multiplying, and add floats in a loop: numpy rounds otherwise.
    """
    return Kernel(function, lambda: compiler.dispatcher_of(function), _has_few_elements)


def compiled_in(module: str, is_small: _Test = _has_few_elements) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """For the plain form of the compiled function that has the same name in another module.

    `is_small` says of a call's arguments whether the plain form will do.
    """
    return lambda plain: Kernel(
        plain, lambda: getattr(importlib.import_module(module), plain.__name__), is_small
    )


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

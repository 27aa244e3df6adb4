"""One GPU: its compiled kernels, its scratch memory, and what happens when it fails."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import DeviceError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits, prefilter
from mnemolog.projections.hdc.tables import LABEL_BITS, NO_KEY

THREADS = 256
QUERY_TILE = 4
OPTIONS = ("--std=c++17",)

DeviceArray = Any
R = TypeVar("R")


def source() -> str:
    constants = {
        "BITS": bits.BITS,
        "PREFIX_WORDS": bits.PREFIX_WORDS,
        "CHECK_WORDS": prefilter.CHECK_WORDS,
        "LABEL_BITS": LABEL_BITS,
        "THREADS": THREADS,
        "QUERY_TILE": QUERY_TILE,
        "NO_KEY": f"{NO_KEY}ll",
        "SPLITMIX_STEP": f"{bits.SPLITMIX_STEP}ull",
        "SPLITMIX_FIRST": f"{bits.SPLITMIX_FIRST}ull",
        "SPLITMIX_SECOND": f"{bits.SPLITMIX_SECOND}ull",
    }
    defined = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return f"{defined}#line 1\n{Path(__file__).with_name('kernels.cu').read_text('utf-8')}"


def blocks_for(threads: int) -> int:
    return -(-threads // THREADS)


class Scratch:
    """The device arrays of one call."""

    def __init__(self, cupy: ModuleType) -> None:
        self._cupy = cupy
        self._secrets: list[DeviceArray] = []

    def upload(self, values: Array, dtype: DTypeLike) -> DeviceArray:
        return self._cupy.asarray(np.ascontiguousarray(values, dtype))

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        return self._cupy.empty(shape, dtype)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        return self._cupy.zeros(shape, dtype)

    def secret(self, array: DeviceArray) -> DeviceArray:
        """Have an array zeroed after the call. cupy's pool would keep what it held."""
        self._secrets.append(array)
        return array

    def wipe(self) -> None:
        for array in self._secrets:
            array.fill(0)


class Gpu:
    """cupy's current device. All work goes to the default stream, so it runs in the order of the calls."""

    def __init__(self, cupy: ModuleType) -> None:
        self.cupy = cupy
        self.name: str = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
        self._kernel = functools.cache(cupy.RawModule(code=source(), options=OPTIONS).get_function)
        self._lock = threading.RLock()
        cuda = cupy.cuda
        self._failures = (
            cuda.memory.OutOfMemoryError,
            cuda.runtime.CUDARuntimeError,
            cuda.driver.CUDADriverError,
        )

    def launch(self, name: str, grid: tuple[int, ...], *arguments: Any, threads: int = THREADS) -> None:
        """Numbers must be numpy scalars of the parameter's own type: nothing converts them."""
        if all(grid):
            self._kernel(name)(grid, (threads,), arguments)

    @contextlib.contextmanager
    def working(self) -> Iterator[Scratch]:
        """One call at a time, which bounds the scratch memory."""
        with self._lock:
            scratch = Scratch(self.cupy)
            try:
                try:
                    yield scratch
                finally:
                    scratch.wipe()
            except self._failures as error:
                raise DeviceError(
                    f"the GPU ({self.name}) failed: {type(error).__name__}: {error}. "
                    'Open the store with device="cpu" or fallback_to_cpu=True'
                ) from error


class Offload:
    """Runs work on the GPU until that fails. Then, if that is allowed, it warns and stays on the CPU."""

    __slots__ = ("_fallback_to_cpu", "_given_up", "gpu")

    def __init__(self, gpu: Gpu, fallback_to_cpu: bool) -> None:
        self.gpu, self._fallback_to_cpu, self._given_up = gpu, fallback_to_cpu, False

    def fresh(self) -> "Offload":
        return Offload(self.gpu, self._fallback_to_cpu)

    def run(self, on_gpu: Callable[[Scratch], R], on_cpu: Callable[[], R]) -> R:
        if not self._given_up:
            try:
                with self.gpu.working() as scratch:
                    return on_gpu(scratch)
            except DeviceError as error:
                if not self._fallback_to_cpu:
                    raise
                self._given_up = True
                diagnostics.warning("falling back to the CPU", error=type(error.__cause__).__name__)
        return on_cpu()

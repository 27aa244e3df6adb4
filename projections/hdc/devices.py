"""Where the kernels and the models run."""

import functools
import platform
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import DeviceError, MnemologError
from mnemolog.eventlog.extras import require
from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.hdc.kernels import Kernels, default_kernels

if TYPE_CHECKING:
    from mnemolog.projections.hdc.cuda.gpu import Gpu

M = TypeVar("M")

# Reduced-precision products would move an embedding further from the CPU's than rounding does.
_ONNX_CUDA = ("CUDAExecutionProvider", {"use_tf32": "0"})
_ONNX_CPU = "CPUExecutionProvider"


class Device(NamedTuple):
    """The `device` and `fallback_to_cpu` options. Each process finds its own GPU, once."""

    wanted: Literal["auto", "cpu", "cuda"] = "auto"
    fallback_to_cpu: bool = False

    @property
    def allows_cuda(self) -> bool:
        """Whether a model runs on CUDA if its library can."""
        return self.wanted != "cpu"

    def require(self) -> None:
        """Raise if the kernels can't run where they must."""
        if self.wanted == "cuda":
            self.kernels()

    def kernels(self) -> Kernels:
        if (gpu := self._gpu()) is None:
            return default_kernels()
        return _cuda_kernels(gpu, self.fallback_to_cpu or self.wanted == "auto")

    def placed(self, model: M) -> M:
        """Built-in models use CUDA where their library has it, and have a twin, `on_cpu`, that does not."""
        return model if self.allows_cuda else getattr(model, "on_cpu", model)

    def describe(self) -> str:
        """One line on the kernels in use. If a GPU was allowed and is not used, it says why."""
        if (gpu := self._gpu()) is not None:
            return f"cuda kernels on {gpu.name}, checked against the CPU"
        cpu = f"numba kernels on {cpu_count()} {platform.machine()} CPU cores"
        return f"{cpu}; no GPU is used: {_probe().problem}" if self.allows_cuda else cpu

    def _gpu(self) -> "Gpu | None":
        if not self.allows_cuda:
            return None
        gpu, problem, broken = _probe()
        if gpu is None and self.wanted == "cuda" and not self.fallback_to_cpu:
            raise DeviceError(
                f'device="cuda" can\'t be used: {problem}. '
                'To use the CPU, pass device="auto" or fallback_to_cpu=True'
            )
        if gpu is None and (broken or self.wanted == "cuda"):
            _warn(problem)
        return gpu


def onnx_providers(allow_cuda: bool) -> list[Any]:
    import onnxruntime

    present = allow_cuda and _ONNX_CUDA[0] in onnxruntime.get_available_providers()
    return [_ONNX_CUDA, _ONNX_CPU] if present else [_ONNX_CPU]


class _Probe(NamedTuple):
    gpu: "Gpu | None"
    problem: str = ""
    broken: bool = False  # rather than absent, so even "auto" reports it


@functools.cache
def _probe() -> _Probe:
    try:
        cupy = require("cupy", "gpu")
    except MnemologError as error:
        return _Probe(None, str(error), broken=not isinstance(error.__cause__, ModuleNotFoundError))
    try:
        if not cupy.cuda.runtime.getDeviceCount():
            return _Probe(None, "CUDA sees no GPU")
    except RuntimeError as error:
        return _Probe(None, f"CUDA sees no GPU ({error})")

    from mnemolog.projections.hdc.cuda import backend, gpu

    try:
        backend.check(found := gpu.Gpu(cupy))
    except Exception as error:  # a missing library, a failed compilation and a wrong answer share no class
        cause = error.__cause__ or error
        return _Probe(None, f"the GPU failed its check ({type(cause).__name__}: {cause})", broken=True)
    return _Probe(found)


@functools.cache
def _cuda_kernels(gpu: "Gpu", fallback_to_cpu: bool) -> Kernels:
    from mnemolog.projections.hdc.cuda.backend import CudaKernels

    return CudaKernels(gpu, fallback_to_cpu)


@functools.cache
def _warn(problem: str) -> None:
    diagnostics.warning("the kernels run on the CPU", reason=problem)

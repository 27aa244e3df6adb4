"""The GPU backend beyond the kernel contract: compiling, residence, erasure and the choice of device."""

import ctypes
import gc
import importlib.util
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import gpus
import numpy as np
import pytest
from cuda_on_cpu import CUDARuntimeError, Cupy
from numpy.testing import assert_array_equal

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import DeviceError
from mnemolog.projections.hdc import devices
from mnemolog.projections.hdc.bits import BYTES, PREFIX_WORDS, WORDS
from mnemolog.projections.hdc.cuda import backend, gpu
from mnemolog.projections.hdc.cuda import table as cuda_table
from mnemolog.projections.hdc.cuda.backend import CudaKernels
from mnemolog.projections.hdc.devices import Device

STORED = np.random.default_rng(3).integers(0, 2**64, (120, WORDS), np.uint64)
CUE = STORED[:1] ^ STORED[1:2]


def filled(kernels, count=100):
    table = kernels.table()
    table.append(STORED[:count], np.arange(count))
    return table


def nvrtc():
    """NVIDIA's run-time compiler, which cupy uses too. It needs no GPU."""
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    for path in (path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so.*")):
        for builtins in path.parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))
        return ctypes.CDLL(str(path))
    return pytest.skip("needs NVRTC: pip install nvidia-cuda-nvrtc")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_the_kernels_compile_without_a_warning(architecture):
    library, program, size = nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()

    def output(kind):
        library[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
        library[f"nvrtcGet{kind}"](program, buffer := ctypes.create_string_buffer(size.value))
        return buffer

    assert library.nvrtcCreateProgram(ctypes.byref(program), gpu.source().encode(), None, 0, None, None) == 0
    options = [option.encode() for option in (*gpu.OPTIONS, f"--gpu-architecture={architecture}")]
    status = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    assert (status, output("ProgramLog").value.decode()) == (0, "")
    built = set(re.findall(rb"\.text\.(\w+)", output("CUBIN").raw))
    assert built == set(re.findall(rb"__global__ void (\w+)", gpu.source().encode()))


@pytest.fixture(params=[gpus.emulated, gpus.real], ids=["emulated", "cuda"])
def any_gpu(request):
    return request.param()


def test_the_check_passes(any_gpu):
    assert backend.check(any_gpu) is None


def test_the_check_runs_every_kernel():
    backend.check(emulated := gpus.emulated())
    assert set(emulated.cupy.launched) == set(re.findall(r"__global__ void (\w+)", gpu.source()))


def test_evicted_rows_are_zero_on_the_device_and_come_back_when_allowed(any_gpu):
    table, alive = filled(CudaKernels(any_gpu, always=True)), np.arange(100) % 3 > 0
    before = table.nearest(CUE, 100)
    table.evict(alive)
    assert table.search(CUE, 100, alive).labels.size == alive.sum()
    assert_array_equal(table._mirror.whole[:100].get(), STORED[:100] * alive[:, None])
    assert_array_equal(table._mirror.prefixes[:100].get(), STORED[:100, :PREFIX_WORDS] * alive[:, None])
    assert_array_equal(table.nearest(CUE, 100), before)


def test_queries_in_several_batches(any_gpu, monkeypatch):
    monkeypatch.setattr(cuda_table, "_DISTANCES_AT_ONCE", 300)
    found = filled(CudaKernels(any_gpu, always=True)).nearest(STORED[:7], 2)
    assert_array_equal(found, filled(Device("cpu").kernels()).nearest(STORED[:7], 2))


def test_signatures_stay_resident_and_an_append_uploads_only_itself():
    table = filled(kernels := CudaKernels(gpus.emulated(), always=True))
    table.nearest(CUE, 1)
    kernels.gpu.cupy.uploaded_bytes = 0
    table.append(STORED[100:101], np.array([100]))
    assert table.nearest(STORED[100:101], 1).labels.item() == 100
    assert kernels.gpu.cupy.uploaded_bytes < 3 * BYTES  # the row, the cue and a few numbers


def test_no_device_memory_keeps_an_evicted_signature():
    kernels = CudaKernels(gpus.emulated(remember=True), always=True)
    table, holds = filled(kernels, 50), kernels.gpu.cupy.holds
    table.nearest(STORED[5:6], 1, np.arange(50) != 4)
    assert holds(STORED[5])
    assert not holds(STORED[4, :PREFIX_WORDS])  # it was never allowed
    table.append(STORED[50:], np.arange(50, 120))
    table.search(STORED[5:6], 1)  # the copy moves to larger arrays
    table.evict(np.arange(120) != 5)
    assert not holds(STORED[5, :PREFIX_WORDS])
    assert holds(STORED[6])
    del table
    gc.collect()
    assert not holds(STORED[6, :PREFIX_WORDS])


def test_no_device_memory_keeps_what_was_encoded():
    kernels = CudaKernels(gpus.emulated(remember=True), always=True)
    vector, run = STORED[:1].view(np.int8), np.array([0, 3])
    made = kernels.project(vector), kernels.bundle_seeds(STORED[1], run), kernels.bundle(STORED[2:5], run)
    for secret in (*made, kernels.bind(STORED[5:6], STORED[6:7]), *STORED[:7]):
        assert not kernels.gpu.cupy.holds(secret)


def test_an_eviction_succeeds_on_a_full_device():
    kernels = CudaKernels(gpus.emulated(remember=True), always=True)
    (table := filled(kernels)).nearest(CUE, 1)
    kernels.gpu.cupy.free_bytes = 0
    table.evict(np.arange(100) != 5)
    assert not kernels.gpu.cupy.holds(STORED[5, :PREFIX_WORDS])


def test_small_work_stays_on_the_cpu():
    kernels = CudaKernels(gpus.emulated())
    filled(kernels).search(CUE, 1)
    kernels.project(np.ones((1, 8), np.int8))
    assert kernels.gpu.cupy.launched == []
    kernels.bind(np.tile(CUE, (500, 1)), np.tile(CUE, (500, 1)))
    assert kernels.gpu.cupy.launched == ["bind_words"]


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(diagnostics, "warning", lambda event, **fields: said.append(f"{event} {fields}"))
    return said


def test_a_full_device_is_an_error_unless_falling_back_is_allowed(warnings):
    emulated = gpus.emulated()
    strict, lenient = (filled(CudaKernels(emulated, allowed, always=True)) for allowed in (False, True))
    emulated.cupy.free_bytes = 50 * BYTES
    with pytest.raises(DeviceError, match=r"OutOfMemoryError.*fallback_to_cpu=True"):
        strict.nearest(CUE, 3)
    answers = [lenient.nearest(CUE, 3), lenient.search(CUE, 3)]
    assert len(warnings) == 1
    emulated.cupy.free_bytes = 1 << 30
    assert_array_equal(answers, [strict.nearest(CUE, 3)] * 2)


def without_a_driver():
    def count():
        raise CUDARuntimeError("cudaErrorInsufficientDriver")

    cupy = Cupy()
    cupy.cuda.runtime.getDeviceCount = count
    return cupy


def miscounting():
    return Cupy(edit=lambda code: code.replace("+ __popcll(a.y ^ b.y)", ""))


@pytest.mark.parametrize(
    ("cupy", "reason", "auto_warns"),
    [
        (lambda: None, r'pip install "\.\[gpu\]"', False),
        (without_a_driver, "sees no GPU .cudaErrorInsufficientDriver", False),
        (miscounting, "disagree on the scan", True),
    ],
)
def test_without_a_working_gpu(monkeypatch, warnings, cupy, reason, auto_warns):
    gpus.install(monkeypatch, cupy())
    with pytest.raises(DeviceError, match=reason):
        Device("cuda").require()
    assert Device("auto").kernels().name == "numba"
    assert re.search(reason, Device("auto").describe())
    assert len(warnings) == auto_warns
    assert Device("cuda", fallback_to_cpu=True).kernels().name == "numba"
    assert [bool(re.search(reason, warning)) for warning in warnings] == [True]


def test_a_working_gpu_is_checked_once_and_used_unless_the_cpu_is_asked_for(monkeypatch):
    gpus.install(monkeypatch, cupy := Cupy())
    assert Device("cpu").kernels().name == "numba"
    assert cupy.launched == []
    assert [Device(name).kernels().name for name in ("auto", "cuda")] == ["cuda", "cuda"]
    assert cupy.launched.count("project") == 1
    assert "an emulated GPU" in Device().describe()


def test_onnxruntime_uses_cuda_where_it_has_it(monkeypatch):
    present = ["CPUExecutionProvider"]
    monkeypatch.setitem(sys.modules, "onnxruntime", SimpleNamespace(get_available_providers=lambda: present))
    assert devices.onnx_providers(allow_cuda=True) == ["CPUExecutionProvider"]
    present.append("CUDAExecutionProvider")
    assert devices.onnx_providers(allow_cuda=True)[0][0] == "CUDAExecutionProvider"
    assert devices.onnx_providers(allow_cuda=False) == ["CPUExecutionProvider"]


def test_the_benchmark_runs_with_none_of_the_other_dependencies():
    Cupy()  # skips without a compiler
    script = """
        import sys
        sys.modules.update(dict.fromkeys(
            "duckdb onnxruntime pyarrow pydantic pydantic_core ray regex Stemmer structlog".split()
        ))
        sys.path += ["benchmarks", "tests/support", "tests/projections"]
        import gpu, gpus, test_cuda, test_kernels
        gpu.measure(test_cuda.CudaKernels(gpus.emulated(), always=True), count=40, repeats=1)
    """
    root = Path(__file__).parents[2]
    command = [sys.executable, "-P", "-c", textwrap.dedent(script)]
    assert (
        "the scanning kernel"
        in subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True, check=True).stdout
    )

"""A stand-in for cupy that compiles CUDA source with g++ and runs it on the CPU.

It is stricter than cupy: host and device arrays never mix, arguments must have their parameters' exact
types, fresh memory is not zero, and a write just outside an array is noticed.
"""

import ctypes
import functools
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

_GUARD_BYTES = 2048
_POISON = 0xA5
_ONE_AT_A_TIME = threading.Lock()


class OutOfMemoryError(MemoryError):
    pass


class CUDARuntimeError(RuntimeError):
    pass


class CUDADriverError(RuntimeError):
    pass


class DeviceArray:
    def __init__(self, values, block):
        self._values, self._block, self.size = values, block, values.size

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return DeviceArray(self._values[_unwrapped(index)], self._block)

    def __setitem__(self, index, value):
        self._values[_unwrapped(index)] = _unwrapped(value)

    def __array__(self, *_, **__):
        raise TypeError("a device array was used on the host")

    def get(self):
        return self._values.copy()

    def fill(self, value):
        self._values.fill(value)

    def view(self, dtype):
        return DeviceArray(self._values.view(dtype), self._block)


def _unwrapped(value):
    assert not isinstance(value, np.ndarray), "a host array was used on the device"
    return value._values if isinstance(value, DeviceArray) else value


@functools.cache
def _library(code, options):
    names = re.findall(r"__global__ void (\w+)", code)
    with tempfile.TemporaryDirectory() as folder:
        header, built = Path(__file__).with_suffix(".h"), Path(folder, "kernels.so")
        command = [
            "g++",
            *options,
            "-O1",
            "-shared",
            "-fPIC",
            "-include",
            header,
            "-o",
            built,
            "-x",
            "c++",
            "-",
        ]
        subprocess.run(
            command, input=code + "".join(f"\nEXPORT({name})" for name in names), text=True, check=True
        )
        return ctypes.CDLL(str(built))


def _launch(library, name, grid, block, arguments):
    signature, launch = library[f"signature_{name}"], library[f"launch_{name}"]
    signature.restype, launch.restype = ctypes.c_char_p, ctypes.c_bool
    assert min(grid) > 0
    assert max(grid[1:], default=1) <= 65535
    cells, arrays = [], [one for one in arguments if isinstance(one, DeviceArray)]
    for wanted, argument in zip(signature().decode().split(), arguments, strict=True):
        values = _unwrapped(argument)
        assert wanted == "*" * (values is not argument) + values.dtype.str[1:], (name, len(cells))
        if values is not argument:
            assert values.flags.c_contiguous
            values = np.uintp(values.ctypes.data)
        cells.append(np.array(values))
    shape = (ctypes.c_uint * 3)(*(*grid, 1)[:2], *block)
    with _ONE_AT_A_TIME:
        if not launch(shape, (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))):
            raise CUDADriverError(f"the threads of {name} wait for each other")
    for array in arrays:
        guards = np.concatenate([array._block[:_GUARD_BYTES], array._block[-_GUARD_BYTES:]])
        assert (guards == _POISON).all(), f"{name} wrote outside an array"


class Cupy:
    """With `remember`, no memory is ever reused, and `holds` searches all that there has been."""

    def __init__(self, remember=False, edit=lambda code: code):
        if sys.platform != "linux" or not shutil.which("g++"):
            pytest.skip("the emulated GPU needs Linux and g++")
        self.free_bytes, self.devices, self.launched, self.uploaded_bytes = 1 << 40, 1, [], 0
        self._blocks, self._edit = [] if remember else None, edit
        self.cuda = SimpleNamespace(
            memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
            driver=SimpleNamespace(CUDADriverError=CUDADriverError),
            runtime=SimpleNamespace(
                CUDARuntimeError=CUDARuntimeError,
                deviceSynchronize=lambda: None,
                cudaDevAttrMemoryClockRate=36,
                cudaDevAttrGlobalMemoryBusWidth=37,
                deviceGetAttribute=lambda attribute, _: {36: 1000, 37: 64}[attribute],
                getDevice=lambda: 0,
                getDeviceCount=lambda: self.devices,
                getDeviceProperties=lambda _: {"name": b"an emulated GPU"},
            ),
        )

    def get_default_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: None)

    def holds(self, words):
        return any(words.tobytes() in block.tobytes() for block in self._blocks)

    def empty(self, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if size > self.free_bytes:
            raise OutOfMemoryError(f"cannot allocate {size} bytes")
        block = np.full(size + 2 * _GUARD_BYTES, _POISON, np.uint8)
        if self._blocks is not None:
            self._blocks.append(block)
        return DeviceArray(block[_GUARD_BYTES:-_GUARD_BYTES].view(dtype).reshape(shape), block)

    def zeros(self, shape, dtype):
        array = self.empty(shape, dtype)
        array.fill(0)
        return array

    def asarray(self, values):
        array = self.empty(values.shape, values.dtype)
        array._values[...] = values
        self.uploaded_bytes += values.nbytes
        return array

    def RawModule(self, code, options):
        def launch(name, grid, block, arguments):
            self.launched.append(name)
            _launch(_library(self._edit(code), options), name, grid, block, arguments)

        return SimpleNamespace(get_function=lambda name: functools.partial(launch, name))

"""The GPUs that tests can run on."""

import functools
import sys

import pytest
from cuda_on_cpu import Cupy

from mnemolog.projections.hdc import devices
from mnemolog.projections.hdc.cuda.gpu import Gpu


def real():
    """This skips only where there is no GPU. One that is there and does not work fails the tests."""
    cupy = pytest.importorskip("cupy", reason="cupy is not installed")
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        pytest.skip(f"there is no GPU: {error}")
    return Gpu(cupy)


def emulated(**options):
    return Gpu(Cupy(**options))


def install(monkeypatch, cupy):
    """Put something in cupy's place, as if in a new process. None makes its import fail."""
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    for name in ("_probe", "_warn"):
        monkeypatch.setattr(devices, name, functools.cache(getattr(devices, name).__wrapped__))

"""The GPUs that tests can run on."""

import pytest
from cuda_on_cpu import Cupy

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

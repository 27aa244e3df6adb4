"""Run the kernel tests on this machine's GPU, then measure its scans beside the CPU's.

It needs only numpy, numba, cupy and pytest. Mnemolog itself need not be installed.
"""

import argparse
import importlib
import sys
import types
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from measuring import percentiles, print_table, timed

ROOT = Path(__file__).resolve().parent.parent


def reach_the_kernels():
    """Make them importable from the checkout, without the dependencies of the rest of the package."""
    sys.modules["mnemolog"] = types.ModuleType("mnemolog")
    sys.modules["mnemolog"].__path__ = [str(ROOT)]
    # The kernels use the numeric Column. Its module needs these only for columns of strings.
    unused = {"pyarrow": (), "pydantic_core": ("from_json",), "mnemolog.eventlog.bulk": ("to_json",)}
    sys.modules.update({name: types.SimpleNamespace(**dict.fromkeys(held)) for name, held in unused.items()})
    importlib.import_module("mnemolog.projections.columns")
    for name in unused:
        del sys.modules[name]


reach_the_kernels()

from mnemolog.eventlog.errors import DeviceError  # noqa: E402
from mnemolog.projections.hdc.bits import BYTES  # noqa: E402
from mnemolog.projections.hdc.devices import Device  # noqa: E402

K, BATCH, TERMS, AT_ONCE = 10, 64, 13, 100_000
POOLED = 16_384  # the signatures of 64 small scopes
TARGET = 0.7


def run_tests():
    files = [str(ROOT / "tests" / "projections" / name) for name in ("test_kernels.py", "test_cuda.py")]
    if status := pytest.main([*files, "--noconftest", "-q", "-p", "no:cacheprovider"]):
        raise SystemExit(status)


def texts(kernels, rng, count):
    """The lexical signatures of texts of 13 terms, drawn from 200,000 by Zipf's law."""
    ranks = (200_000 ** rng.random(count * TERMS)).astype(np.uint64)
    return kernels.bundle_seeds(ranks * np.uint64(0xD1342543DE82EF95), np.arange(count + 1) * TERMS)


def median_ms(function, repeats):
    function()
    return percentiles([timed(function) for _ in range(repeats)])[0]


def peak_bytes_per_ms(runtime):
    kilohertz, bus_bits = (
        runtime.deviceGetAttribute(attribute, runtime.getDevice())
        for attribute in (runtime.cudaDevAttrMemoryClockRate, runtime.cudaDevAttrGlobalMemoryBusWidth)
    )
    return 2 * kilohertz * bus_bits / 8  # two transfers a clock


def compare(on_gpu, on_cpu, count, repeats):
    rng, tables = np.random.default_rng(0), {kernels: kernels.table() for kernels in (on_gpu, on_cpu)}
    for start in range(0, count, AT_ONCE):
        made = texts(on_gpu, rng, min(AT_ONCE, count - start))
        for table in tables.values():
            table.append(made, start + np.arange(len(made)))
    cues, vectors = texts(on_cpu, rng, BATCH), rng.integers(-127, 128, (min(count, 10_000), 384), np.int8)
    pooled, pairs = {kernels: kernels.table() for kernels in tables}, min(count, POOLED)
    for table in pooled.values():
        table.append(tables[on_cpu].read(0, pairs), np.arange(pairs))
    crowd = cues, np.arange(pairs) * BATCH // pairs, rng.permutation(pairs)
    calls = {
        f"exact top {K}": lambda kernels: tables[kernels].nearest(cues[:1], K),
        f"exact top {K} for {BATCH} cues": lambda kernels: tables[kernels].nearest(cues, K),
        f"prefiltered top {K}": lambda kernels: tables[kernels].search(cues[:1], K),
        f"{BATCH} cues over a pool of {pairs:,}": lambda kernels: pooled[kernels].distances(*crowd),
        f"projecting {len(vectors):,} vectors": lambda kernels: kernels.project(vectors),
    }
    rows = []
    for name, call in calls.items():
        if not np.array_equal(call(on_gpu), call(on_cpu)):
            raise SystemExit(f"the GPU and the CPU disagree on: {name}")
        rows.append([name, *(median_ms(partial(call, kernels), repeats) for kernels in tables)])
    print_table([f"{count:,} signatures, {on_gpu.gpu.name}", "GPU ms", "CPU ms"], rows)
    return tables[on_gpu], cues[:1], rows[0][1]


def measure(on_gpu, count, repeats):
    table, cue, whole_call_ms = compare(on_gpu, Device("cpu").kernels(), count, repeats)
    runtime = on_gpu.gpu.cupy.cuda.runtime
    with on_gpu.gpu.working() as scratch:
        scan = table.scan(scratch)
        cue = scan.cues(cue)

        def scans():
            for _ in range(repeats):
                scan.measure(cue, prefix=False)
            runtime.deviceSynchronize()

        kernel_ms = median_ms(scans, 3) / repeats
    peak = peak_bytes_per_ms(runtime)
    rows = [
        [name, round(count * BYTES / ms / 1e6), f"{count * BYTES / ms / peak:.0%}"]
        for name, ms in (("the scanning kernel", kernel_ms), ("the whole call", whole_call_ms))
    ]
    print_table(["exact scan", "GB/s", f"of the peak, {peak / 1e6:.0f} GB/s (target {TARGET:.0%})"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signatures", type=int, default=2_000_000, help="the host holds each twice: 2.2 KB")
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    run_tests()
    try:
        measure(Device("cuda").kernels(), options.signatures, options.repeats)
    except DeviceError as error:
        raise SystemExit(f"Nothing was measured: {error}") from None


if __name__ == "__main__":
    main()

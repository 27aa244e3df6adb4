"""The GPU backend, and its check against the CPU."""

from collections.abc import Callable, Iterator
from hashlib import shake_256

import numpy as np
from numpy.typing import NDArray

from mnemolog.eventlog.errors import DeviceError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.bits import BITS, WORDS, Words
from mnemolog.projections.hdc.cuda.gpu import DeviceArray, Gpu, Offload, Scratch, blocks_for
from mnemolog.projections.hdc.cuda.table import CudaTable
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.hdc.numba_backend import NumbaKernels

# Below these sizes the CPU is done in about the time that launches and copies take.
_MIN_TABLE_ROWS = 8192
_MIN_BATCH = 128
_CPU = NumbaKernels()


class CudaKernels:
    name = "cuda"

    def __init__(self, gpu: Gpu, fallback_to_cpu: bool = False, always: bool = False) -> None:
        """With `always`, even the smallest work goes to the GPU."""
        self.gpu, self._offload = gpu, Offload(gpu, fallback_to_cpu)
        self._min_rows, self._min_batch = (1, 1) if always else (_MIN_TABLE_ROWS, _MIN_BATCH)

    def table(self) -> CudaTable:
        return CudaTable(self._offload.fresh(), self._min_rows)  # one that is too large holds back no other

    def project(self, vectors: NDArray[np.int8]) -> Words:
        def launch(scratch: Scratch, out: DeviceArray) -> None:
            signs = bits.projection_signs(vectors.shape[1])
            self.gpu.launch(
                "project",
                (len(out),),
                scratch.secret(scratch.upload(vectors, np.int8)),
                np.int32(vectors.shape[1]),
                scratch.upload(signs.transpose(0, 2, 1), np.int32),
                np.int32(signs.shape[1]),
                out.view(np.uint32),
            )

        return self._signatures(len(vectors), launch, lambda: _CPU.project(vectors))

    def bundle_seeds(self, seeds: Words, offsets: Array) -> Words:
        def launch(scratch: Scratch, out: DeviceArray) -> None:
            runs = scratch.secret(scratch.upload(seeds, np.uint64)), scratch.upload(offsets, np.int64)
            self.gpu.launch("bundle_seeds", (len(out),), *runs, out, threads=WORDS)

        return self._signatures(len(offsets) - 1, launch, lambda: _CPU.bundle_seeds(seeds, offsets))

    def bind(self, first: Words, second: Words) -> Words:
        def launch(scratch: Scratch, out: DeviceArray) -> None:
            pair = [scratch.secret(scratch.upload(one, np.uint64)) for one in (first, second)]
            self.gpu.launch("bind_words", (blocks_for(out.size),), *pair, np.int64(out.size), out)

        return self._signatures(len(first), launch, lambda: _CPU.bind(first, second))

    def bundle(self, signatures: Words, offsets: Array) -> Words:
        def launch(scratch: Scratch, out: DeviceArray) -> None:
            runs = scratch.secret(scratch.upload(signatures, np.uint64)), scratch.upload(offsets, np.int64)
            self.gpu.launch(
                "bundle", (len(out),), *runs, scratch.upload(bits.TIE_BREAK, np.uint64), out, threads=WORDS
            )

        return self._signatures(len(offsets) - 1, launch, lambda: _CPU.bundle(signatures, offsets))

    def _signatures(
        self, count: int, launch: Callable[[Scratch, DeviceArray], None], on_cpu: Callable[[], Words]
    ) -> Words:
        def on_gpu(scratch: Scratch) -> Words:
            launch(scratch, out := scratch.secret(scratch.empty((count, WORDS), np.uint64)))
            made: Words = out.get()
            return made

        return on_cpu() if count < self._min_batch else self._offload.run(on_gpu, on_cpu)


def check(gpu: Gpu) -> None:
    """Run every kernel on a small sample, and raise unless it gives the CPU's bits."""
    results = zip(_sample_results(CudaKernels(gpu, always=True)), _sample_results(_CPU), strict=True)
    for (name, found), (_, expected) in results:
        if not np.array_equal(found, expected):
            raise DeviceError(f"the GPU ({gpu.name}) and the CPU disagree on {name}")


def _sample_results(kernels: Kernels) -> Iterator[tuple[str, Array]]:
    rows = 700  # more than a search's first round
    sample = np.frombuffer(shake_256(b"mnemolog/gpu-check").digest(rows * BITS // 8), np.uint64)
    signatures, offsets = sample.reshape(rows, WORDS).copy(), np.array([0, 1, 3, 8, 40])
    yield "the projection", kernels.project(sample[: 2 * 48].view(np.int8).reshape(2, 384))
    yield "bundling seeds", kernels.bundle_seeds(signatures[0], offsets)
    yield "bundling", kernels.bundle(signatures[:40], offsets)
    yield "binding", kernels.bind(signatures[:3], signatures[3:6])
    table, cues = kernels.table(), signatures[:2] ^ signatures[2:4]
    table.append(signatures, np.arange(rows)[::-1] // 2)
    allowed = np.arange(rows) % 9 > 0
    yield "the scan", np.array(table.nearest(cues[:1], 5, allowed))
    yield "the scan of a batch", np.array(table.nearest(cues, 5))
    yield "pairs of a cue and a signature", table.distances(cues, offsets % 2, offsets)
    table.evict(allowed)
    yield "the prefiltered search", np.array(table.search(cues, 5, allowed))

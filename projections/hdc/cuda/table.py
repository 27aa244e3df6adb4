"""A signature table whose scans run on the GPU.

The host keeps every signature too, mapped from a snapshot where there is one. It serves reads of a few
rows and the scans of small tables, which are over sooner than a kernel can be launched.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mnemolog.eventlog.errors import DeviceError
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.hdc import prefilter
from mnemolog.projections.hdc.bits import BITS, PREFIX_BITS, Words
from mnemolog.projections.hdc.cuda.gpu import QUERY_TILE, DeviceArray, Gpu, Offload, Scratch, blocks_for
from mnemolog.projections.hdc.cuda.mirror import Mirror
from mnemolog.projections.hdc.numba_backend import NumbaTable
from mnemolog.projections.hdc.tables import NO_KEY, Neighbours

_WARP = 32
_QUERIES_AT_ONCE = 64
_DISTANCES_AT_ONCE = 1 << 27  # 256 MB
_ROWS_PER_THREAD = 16  # when distances are counted and collected


class CudaTable(NumbaTable):
    __slots__ = ("_min_rows", "_mirror", "_offload")

    def __init__(self, offload: Offload, min_rows: int) -> None:
        super().__init__()
        self._offload, self._min_rows = offload, min_rows
        self._mirror: Mirror | None = None

    def evict(self, alive: Mask) -> None:
        if (mirror := self._mirror) is not None:
            try:
                with self._offload.gpu.working() as scratch:
                    mirror.evict(scratch, self._labels.values, alive)
            except DeviceError:  # an unlearn must not fail: dropping the copy wipes it, and needs no memory
                self._mirror = None

    def nearest(
        self, queries: Words, k: int, allowed: Mask | None = None, prefix: bool = False
    ) -> Neighbours:
        def find(scan: Scan) -> Array:
            step = max(1, min(_QUERIES_AT_ONCE, _DISTANCES_AT_ONCE // len(self)))
            batches = (queries[start : start + step] for start in range(0, len(queries), step))
            return np.concatenate([scan.least_keys(batch, k, prefix) for batch in batches])

        return self._run(
            find, lambda: NumbaTable.nearest(self, queries, k, allowed, prefix), queries, k, allowed
        )

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        def find(scan: Scan) -> Array:
            return np.stack([prefilter.sift(_Sieve(scan, query), k) for query in queries])

        return self._run(find, lambda: NumbaTable.search(self, queries, k, allowed), queries, k, allowed)

    def distances(self, queries: Words, askers: Array, slots: Array) -> Array:
        def on_gpu(scratch: Scratch) -> Array:
            labels = self._labels.values
            allowed = np.bincount(labels[slots], minlength=labels.max() + 1) > 0
            return self.scan(scratch, allowed).measure_pairs(queries, askers, slots)

        on_cpu = partial(NumbaTable.distances, self, queries, askers, slots)
        return on_cpu() if len(slots) < self._min_rows else self._offload.run(on_gpu, on_cpu)

    def scan(self, scratch: Scratch, allowed: Mask | None = None) -> "Scan":
        """Bring the device's copy up to date for these labels."""
        gpu = self._offload.gpu
        mirror, self._mirror = self._mirror or Mirror(gpu.cupy), None  # half a copy is not kept
        mirror.catch_up(scratch, self._whole.values, self._labels.values, allowed)
        self._mirror = mirror
        return Scan(gpu, scratch, mirror, allowed)

    def _run(
        self,
        find: Callable[["Scan"], Array],
        on_cpu: Callable[[], Neighbours],
        queries: Words,
        k: int,
        allowed: Mask | None,
    ) -> Neighbours:
        if len(self) < self._min_rows or not (len(self) and len(queries) and k):
            return on_cpu()
        return self._offload.run(
            lambda scratch: Neighbours.least(find(self.scan(scratch, allowed)), k), on_cpu
        )


class Scan:
    """The steps of one call. The top k are found by counting: a distance has only 8,193 values."""

    def __init__(self, gpu: Gpu, scratch: Scratch, mirror: Mirror, allowed: Mask | None) -> None:
        self._gpu, self._scratch, self._mirror = gpu, scratch, mirror
        self._rows = mirror.labels, np.int64(mirror.size)
        self._strided_blocks = -(-blocks_for(mirror.size) // _ROWS_PER_THREAD)
        mask = scratch.empty(1, np.bool_) if allowed is None else scratch.upload(allowed, np.bool_)
        self._mask = mask, np.int64(0 if allowed is None else len(allowed))

    def cues(self, queries: Words) -> DeviceArray:
        return self._scratch.secret(self._scratch.upload(queries, np.uint64))

    def measure(self, cues: DeviceArray, prefix: bool) -> DeviceArray:
        count, mirror = len(cues), self._mirror
        if prefix:
            name, matrix, tiles = "measure_prefixes", mirror.prefixes, count
        else:
            name, matrix = "measure_one" if count == 1 else "measure_many", mirror.whole
            tiles = -(-count // QUERY_TILE)
        distances = self._scratch.empty((count, mirror.size), np.uint16)
        grid = (blocks_for(mirror.size) * tiles,)
        self._gpu.launch(name, grid, matrix, *self._rows, *self._mask, cues, np.int32(count), distances)
        return distances

    def measure_pairs(self, queries: Words, askers: Array, slots: Array) -> Array:
        pairs = [self._scratch.upload(one, np.int32) for one in (askers, slots)]
        out = self._scratch.empty(len(slots), np.uint16)
        arguments = self._mirror.whole, self.cues(queries), *pairs, np.int64(len(slots)), out
        self._gpu.launch("measure_pairs", (blocks_for(_WARP * len(slots)),), *arguments)
        distances: Array = out.get().astype(np.int64)
        return distances

    def histograms(self, distances: DeviceArray, prefix: bool) -> Array:
        bins = (PREFIX_BITS if prefix else BITS) + 1
        counts, grid = (
            self._scratch.zeros((len(distances), bins), np.uint32),
            (self._strided_blocks, len(distances)),
        )
        self._gpu.launch("count_distances", grid, distances, self._rows[1], np.int32(bins), counts)
        histograms: Array = counts.get().astype(np.int64)
        return histograms

    def least_keys(self, queries: Words, k: int, prefix: bool) -> Array:
        distances = self.measure(self.cues(queries), prefix)
        up_to = self.histograms(distances, prefix).cumsum(axis=1)
        k = min(k, int(up_to[0, -1]))
        if not k:
            return np.zeros((len(queries), 0), np.int64)
        cuts = np.argmax(up_to >= k, axis=1)
        ends = up_to[np.arange(len(cuts)), cuts].cumsum()
        plan = self._scratch.upload(np.stack([cuts, np.append(0, ends[:-1])], axis=1), np.uint32)
        keys = self._scratch.empty(int(ends[-1]), np.int64)
        self._gpu.launch("collect", (self._strided_blocks, len(cuts)), distances, *self._rows, plan, keys)
        return np.stack([np.partition(own, k - 1)[:k] for own in np.split(keys.get(), ends[:-1])])

    def rescore(self, levels: DeviceArray, cue: DeviceArray, bounds: tuple[int, ...], rows: int) -> Array:
        keys, taken = self._scratch.empty(rows, np.int64), self._scratch.zeros(1, np.uint32)
        arguments = self._mirror.whole, *self._rows, levels, cue, *map(np.int32, bounds), taken, keys
        self._gpu.launch("rescore", (blocks_for(self._mirror.size),), *arguments)
        found = keys.get()
        kept: Array = found[found != NO_KEY]
        return kept


class _Sieve:
    def __init__(self, scan: Scan, query: Words) -> None:
        self._scan, self._cue = scan, scan.cues(query[None])
        self._levels = scan.measure(self._cue, prefix=True)
        self.histogram: Array = scan.histograms(self._levels, prefix=True)[0]

    def rescore(self, low: int, high: int, limit: int, k: int, rows: int) -> Array:
        return self._scan.rescore(self._levels, self._cue, (low, high, limit), rows)

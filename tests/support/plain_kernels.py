"""The kernel interface as plain numpy formulas: the reference for every backend."""

from itertools import pairwise

import numpy as np

from mnemolog.projections.hdc import bits, prefilter
from mnemolog.projections.hdc.tables import Neighbours


class PlainTable:
    def __init__(self):
        self.signatures = np.zeros((0, bits.WORDS), np.uint64)
        self.labels = np.zeros(0, np.int64)

    def __len__(self):
        return len(self.labels)

    def append(self, signatures, labels):
        self.signatures = np.concatenate([self.signatures, signatures])
        self.labels = np.concatenate([self.labels, labels])

    def read(self, start, end):
        return self.signatures[start:end]

    def nearest(self, queries, k, allowed=None, prefix=False):
        keep = slice(None) if allowed is None else allowed[self.labels]
        words = bits.PREFIX_WORDS if prefix else bits.WORDS
        signatures, labels = self.signatures[keep, :words], self.labels[keep]
        distances = np.stack([np.bitwise_count(signatures ^ query[:words]).sum(axis=1) for query in queries])
        order = np.stack([np.lexsort((labels, row))[:k] for row in distances])
        return Neighbours(labels[order], np.take_along_axis(distances, order, axis=1).astype(np.int64))

    def search(self, queries, k, allowed=None):
        keep = slice(None) if allowed is None else allowed[self.labels]
        sieves = (_PlainSieve(self.signatures[keep], self.labels[keep], query) for query in queries)
        return Neighbours.least(np.stack([prefilter.sift(sieve, k) for sieve in sieves]), k)

    def count_bits(self, starts, counts):
        runs = zip(starts, counts, strict=True)
        slots = [slot for start, count in runs for slot in range(start, start + count)]
        return bits.unpack(self.signatures[slots]).sum(axis=0, dtype=np.int64)

    def closest_in_runs(self, query, starts, counts):
        distances = np.bitwise_count(self.signatures ^ query).sum(axis=1).tolist()
        runs = zip(starts, counts, strict=True)
        return np.array(
            [min(distances[start : start + count], default=-1) for start, count in runs], np.int64
        )

    def distances(self, queries, askers, slots):
        pairs = zip(askers, slots, strict=True)
        return np.array([bits.unpack(queries[a] ^ self.signatures[b]).sum() for a, b in pairs], np.int64)


class _PlainSieve:
    def __init__(self, signatures, labels, query):
        distances = np.bitwise_count(signatures ^ query).cumsum(axis=1, dtype=np.int64)
        self.levels, self.checks = distances[:, [bits.PREFIX_WORDS - 1, prefilter.CHECK_WORDS - 1]].T
        self.keys = distances[:, -1] << 32 | labels
        self.histogram = np.bincount(self.levels, minlength=prefilter.HIDDEN)

    def rescore(self, low, high, limit, k, rows):
        chosen = (low <= self.levels) & (self.levels <= high)
        assert chosen.sum() == rows
        return self.keys[chosen & (self.checks <= limit)]


class PlainKernels:
    name = "plain"

    def table(self):
        return PlainTable()

    def project(self, vectors):
        first, second = bits.projection_signs(vectors.shape[1])
        size = len(first)
        hadamard = np.ones((1, 1))
        while len(hadamard) < size:
            hadamard = np.block([[hadamard, hadamard], [hadamard, -hadamard]])
        padded = np.zeros((len(vectors), size))  # every value is an integer far below 2**53
        padded[:, : vectors.shape[1]] = vectors
        blocks = [((padded * a) @ hadamard * b) @ hadamard for a, b in zip(first.T, second.T, strict=True)]
        return bits.pack(np.concatenate(blocks, axis=1) > 0)

    def bundle_seeds(self, seeds, offsets):
        runs = np.split(seeds[offsets[0] : offsets[-1]], offsets[1:-1] - offsets[0])
        return np.stack(
            [bits.majority(_splitmix(run if len(run) % 2 else np.append(run, run.sum()))) for run in runs]
        )

    def bundle(self, signatures, offsets):
        ones = [bits.unpack(signatures[a:b]).sum(axis=0) - (b - a) / 2 for a, b in pairwise(offsets)]
        return bits.pack(np.where(np.equal(ones, 0), bits.unpack(bits.TIE_BREAK), np.greater(ones, 0)))


def _splitmix(seeds):
    mixed = seeds[:, None] + np.arange(1, bits.WORDS + 1, dtype=np.uint64) * bits.SPLITMIX_STEP
    mixed = (mixed ^ (mixed >> 30)) * bits.SPLITMIX_FIRST
    mixed = (mixed ^ (mixed >> 27)) * bits.SPLITMIX_SECOND
    return mixed ^ (mixed >> 31)

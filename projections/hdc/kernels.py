"""What a kernel backend provides. Every backend gives the same bits, in the same order.

Arguments and results are numpy arrays. A table keeps its signatures wherever the backend computes,
so a GPU backend moves only cues and results across the bus.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.hdc.tables import SignatureTable


class Kernels(Protocol):
    name: str

    def table(self) -> SignatureTable: ...

    def project(self, vectors: NDArray[np.int8]) -> Words:
        """The seeded sign projection of (n, d) vectors to (n, 128) signatures, in integers.

        Each block of bits is the sign of H·D₂·H·D₁·x: random signs and a Hadamard transform, twice.
        """

    def bundle_seeds(self, seeds: Words, offsets: Array) -> Words:
        """For each run of 64-bit seeds, the majority of the signatures that SplitMix64 makes of them.

        An even run gets its sum as one more seed: a shared tie-breaker would make all short runs alike.
        """

    def bind(self, first: Words, second: Words) -> Words:
        """The XOR of each of (n, 128) signatures with its counterpart."""

    def bundle(self, signatures: Words, offsets: Array) -> Words:
        """For each run of signatures, their majority, as `bits.majority` gives it."""


def default_kernels() -> Kernels:
    from mnemolog.projections.hdc.numba_backend import NumbaKernels

    return NumbaKernels()

"""The self-vector: a slow average of what a scope has experienced, epoch by epoch.

Its 8,192 counters are integers and its bits are their signs. Each epoch moves the counters the share
alpha of the way to the mean of its surviving episodes' signatures. They start at zero, so that the first
epoch weighs no more than any other. After an unlearn they are folded again, since subtracting a bundle
would not undo adding it.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.search.gists import Gists
from mnemolog.projections.semantic.epochs import Epochs

_UNIT = 1 << 24  # the fixed-point scale of the counters, and of alpha
_CACHED_FROM_ROWS = 256  # an epoch this large keeps its 64 KB of bit counts


class SelfVectorTrigger(StrEnum):
    """What caused a snapshot of the self-vector."""

    Consolidation = "consolidation"  # on its interval
    Manual = "manual"  # by `consolidate()`
    Unlearn = "unlearn"  # agidb's name; no snapshot has it, since an unlearn rewrites the history instead


@dataclass(frozen=True, slots=True)
class SelfVectorSnapshot:
    """The self-vector after one consolidation."""

    id: int
    taken_at: datetime
    signature: HV
    drift_from_previous: int
    trigger: SelfVectorTrigger


@dataclass(slots=True)
class _Fold:
    epochs: int = 0
    counters: Array | int = 0  # no array until there is an epoch, so an idle scope stays small
    snapshots: list[SelfVectorSnapshot] = field(default_factory=list)


class SelfVector:
    __slots__ = ("_bit_counts", "_episodes", "_epochs", "_gists", "_ledger", "_ledger_generation", "_settled")

    def __init__(self, ledger: Ledger, episodes: Episodes, gists: Gists, epochs: Epochs) -> None:
        self._ledger, self._episodes, self._gists, self._epochs = ledger, episodes, gists, epochs
        self._ledger_generation = ledger.generation
        self._settled = _Fold()  # up to the first epoch that may still change
        self._bit_counts: dict[int, tuple[Mask, Array]] = {}

    def snapshots(self) -> list[SelfVectorSnapshot]:
        """A snapshot for each epoch that has a surviving episode. The caller must not change them."""
        if self._ledger_generation != self._ledger.generation:
            self._ledger_generation, self._settled = self._ledger.generation, _Fold()
        alive, settled = self._episodes.alive, self._settled
        while settled.epochs < len(self._epochs.final):
            rows = self._epochs.episode_rows(settled.epochs, settled.epochs)
            if not self._gists.chunk_counts[rows][alive[rows]].all():
                break
            self._step(settled, alive)
        return self._fold(_Fold(settled.epochs, settled.counters, list(settled.snapshots)), alive)

    def snapshots_if(self, alive: Mask) -> list[SelfVectorSnapshot]:
        """What they would be if these episodes were the living ones."""
        return self._fold(_Fold(), alive)

    def _fold(self, fold: _Fold, alive: Mask) -> list[SelfVectorSnapshot]:
        while fold.epochs < len(self._epochs):
            self._step(fold, alive)
        return fold.snapshots

    def _step(self, fold: _Fold, alive: Mask) -> None:
        epoch, fold.epochs = fold.epochs, fold.epochs + 1
        rows, rules = self._epochs.episode_rows(epoch, epoch), self._epochs[epoch].rules
        chunks = self._gists.chunk_counts[rows] * alive[rows]
        if not (total := int(chunks.sum())):
            return
        mean = (2 * self._ones(rows.start, chunks > 0) - total) * _UNIT // total
        alpha = max(round(rules.self_vector_alpha * _UNIT), 1)
        fold.counters = fold.counters + (mean - fold.counters) * alpha // _UNIT
        signature = HV(bits.pack(2 * fold.counters + bits.unpack(bits.TIE_BREAK) > 0))
        trigger = SelfVectorTrigger.Manual if rules.manual else SelfVectorTrigger.Consolidation
        drift = signature.hamming(latest(fold.snapshots))
        fold.snapshots.append(
            SelfVectorSnapshot(self._epochs[epoch].id, times.to_datetime(rules.at), signature, drift, trigger)
        )

    def _ones(self, first_row: int, counted: Mask) -> Array:
        """How many of the epoch's signatures have each bit set. A large epoch counts only what changed."""
        before, ones = self._bit_counts.get(first_row) or (
            np.zeros_like(counted),
            np.zeros(bits.BITS, np.int64),
        )
        before = np.pad(before, (0, len(counted) - len(before)))  # the scheduled epoch can grow
        ones = ones + self._gists.count_bits(first_row + np.flatnonzero(counted & ~before))
        ones -= self._gists.count_bits(first_row + np.flatnonzero(before & ~counted))
        if len(counted) >= _CACHED_FROM_ROWS:
            self._bit_counts[first_row] = counted, ones
        return ones


def latest(snapshots: list[SelfVectorSnapshot]) -> HV:
    """The latest self-vector; all zeros before the first consolidation."""
    return HV(snapshots[-1].signature.bits) if snapshots else HV.zero()

"""Consolidation epochs: the stretches of a scope's log that are consolidated together.

`consolidate()` logs the end of one. An automatic one is logged ahead, by the first write of an interval,
with the time at which it ends; a reader whose clock has passed that time counts it as over. So nothing
has to wake up for it, and reading never writes. Intervals lie on a fixed grid and an epoch with nothing
alive has no effect, so data that is later unlearned never shifts anything else's consolidation.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Packed, State
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.packing import pack, unpack


class Epoch(NamedTuple):
    id: int
    end: int  # it covers the events before this id
    rules: events.Consolidated


def _pack_epoch(epoch: Epoch) -> str:
    return pack(epoch.rules, epoch.id, epoch.end)


def _unpack_epoch(packed: str) -> Epoch:
    rules, identifier, end = unpack(packed)
    return Epoch(identifier, end, rules)


class Epochs:
    """A sequence of the epochs that are over at `now`."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Consolidated,)
    __slots__ = ("_episodes", "final", "now", "scheduled")

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self.final = Packed(_pack_epoch, _unpack_epoch)  # those that a later event has put an end to
        self.scheduled: Epoch | None = None
        self.now = 0

    def __len__(self) -> int:
        return len(self.final) + (self.scheduled is not None and self.scheduled.rules.at <= self.now)

    def __getitem__(self, epoch: int) -> Epoch:
        return self.scheduled if epoch == len(self.final) and self.scheduled else self.final[epoch]

    def apply(self, batch: Sequence[tuple[Row, events.Consolidated]]) -> None:
        for row, event in batch:
            # One that has not ended yet hands what it covers on to the next.
            if self.scheduled is not None and self.scheduled.rules.at <= row.tx_time:
                self.final.append(self.scheduled._replace(end=row.id))
            self.scheduled = None if event.manual else Epoch(row.id, times.NEVER, event)
            if event.manual:
                self.final.append(Epoch(row.id, row.id, event))

    def covering(self, origin: int) -> int | None:
        """The epoch that an event lies in; None if that is not over yet."""
        epoch = bisect_right(self.final, origin, key=lambda one: one.end)
        return epoch if epoch < len(self) else None

    def version(self, origin: int) -> object:
        """Changes whenever `covering` or its epoch may have, for this origin or an earlier one."""
        if self.final and origin < self.final[-1].end:
            return None
        return len(self.final), len(self), self.scheduled and self.scheduled.id

    def bounds(self, first: int, last: int) -> tuple[int, int]:
        """The ids between which the events of these epochs lie."""
        return self[first - 1].end if first else 0, self[last].end

    def episode_rows(self, first: int, last: int) -> slice:
        start, end = self._episodes.ids.searchsorted(self.bounds(first, last))
        return slice(int(start), int(end))

    def save(self) -> State:
        return {"final": self.final.save(), "scheduled": self.scheduled and _pack_epoch(self.scheduled)}

    def restore(self, state: State) -> None:
        self.final.restore(state["final"])
        self.scheduled = state["scheduled"] and _unpack_epoch(state["scheduled"])

    def digest(self, digest: Digest) -> None:
        """The scope adds the epochs that have an effect; it alone can tell which do."""

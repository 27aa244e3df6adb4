"""The consolidator's verdicts, and which episodes still wait for them.

An episode's verdicts are one event that cites every statement that was compared, and so goes with any of
them. The episode then waits again. It also does when an earlier episode gains a statement, and after a
restore, since other statements may now be the ones to compare it with.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import ABSENT, Column, Mask, positions, present
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger, Members


class Relation(StrEnum):
    """What a new statement does to an earlier one of the same subject."""

    Same = "same"  # says it in other words
    Replaces = "replaces"
    Ends = "ends"
    Contradicts = "contradicts"
    Outdates = "outdates"  # its episode does, whoever the new statement is about


class Verdict(NamedTuple):
    """`new` and `old` are two statements: their places in a case, or the ids of their assertions."""

    new: int
    old: int
    relation: Relation


_RELATIONS = list(Relation)
_NO_STATEMENTS, _DUE = -2, -1  # in place of a position in the control log


class Verdicts(Members):
    folds: ClassVar[tuple[type[events.Event], ...]] = (
        events.Read,
        events.Learned,
        events.Judged,
        events.Compared,
    )
    __slots__ = ("_by_episode", "_changes", "_episodes", "_links", "restored_at")
    saved = (*Members.saved, "_by_episode", "_links")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger)
        self._episodes = episodes
        self.restored_at = 0  # the control log's position at the scope's latest restore
        # For each episode up to the last that was read: the position in the control log at which it was
        # compared, and the row of its latest verdicts.
        self._by_episode = Column(np.int64, 2, changing=True)
        self._links = Column(np.int64, 5)  # the row, the episode's row, then a `Verdict`
        self._changes = 0

    @property
    def version(self) -> tuple[int, int]:
        """It changes whenever `in_force` may have."""
        return (self._ledger.generation, self._changes) if len(self._links) else (0, 0)

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        if not len(self._by_episode) and not any(isinstance(event, events.Read) for _, event in batch):
            return
        self._by_episode.pad(len(self._episodes), (_NO_STATEMENTS, ABSENT))
        compared, latest = self._by_episode.values.T
        episodes = positions(self._episodes.ids, [row.sources[0] if row.sources else 0 for row, _ in batch])
        last_read = int(np.flatnonzero(compared != _NO_STATEMENTS).max(initial=-1))
        for (row, event), episode in zip(batch, episodes.tolist(), strict=True):
            if isinstance(event, events.Compared):
                compared[present(positions(self._episodes.ids, event.episodes))] = row.control_seq
            elif episode == ABSENT:
                continue
            elif isinstance(event, events.Read):
                if event.has_statements:
                    compared[episode], last_read = _DUE, max(last_read, episode)
            elif isinstance(event, events.Judged):
                self._changes += bool(event.verdicts) or latest[episode] != ABSENT
                latest[episode], ids = len(self), row.sources[1:]
                if event.verdicts:
                    self._links.extend(
                        [
                            (len(self), episode, ids[new], ids[old], _RELATIONS.index(Relation(how)))
                            for new, old, how in event.verdicts
                        ]
                    )
                self.extend([row.id])
            elif event.extractor is not None:
                later = compared[episode : last_read + 1]
                np.minimum(later, _DUE, out=later)

    def pending(self) -> Mask:
        """The living episodes whose statements wait for the consolidator."""
        waiting = np.zeros(len(self._episodes), np.bool_)
        if len(self._by_episode):
            compared, latest = self._by_episode.values.T
            due = (compared != _NO_STATEMENTS) & (compared < self.restored_at)
            if len(self._ledger.hidden) and len(self):
                due |= (latest != ABSENT) & ~self.alive[latest]
            waiting[: len(due)] = due & self._episodes.alive[: len(due)]
        return waiting

    def shown_for(self, episode_row: int) -> list[int] | None:
        """The assertions that an episode's verdicts are about, if it has verdicts in force."""
        latest = int(self._by_episode.values[episode_row, 1])
        if latest == ABSENT:
            return []
        return self._ledger.sources_of(int(self.ids[latest]))[1:] if self.alive[latest] else None

    def in_force(self) -> list[Verdict]:
        """In the order of their episodes."""
        links = self._links.values
        links = links[(self._by_episode.values[links[:, 1], 1] == links[:, 0]) & self.alive[links[:, 0]]]
        links = links[np.argsort(links[:, 1], kind="stable")]
        return [Verdict(new, old, _RELATIONS[relation]) for new, old, relation in links[:, 2:].tolist()]

    def digest(self, digest: Digest) -> None:
        for new, old, relation in self.in_force():
            digest.add(digest.ranks([new, old]), relation)

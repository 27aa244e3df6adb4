"""The short-lived memories: the sensory buffer, and each conversation's working memory.

Both expire by comparing logged times with the reader's clock, so expiry needs no event of its own.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.journal import Entry, Folded, Journal
from mnemolog.projections.records import Modality


@dataclass(frozen=True, slots=True)
class SensoryFrame:
    """Give `observe_sensory` the fields before `id`. The rest are results.

    `data` is a text or a clip; with a `modality`, it may be a path or an `InlineLatent`. What comes back
    has a text: the caption, or what stands for the media.
    """

    data: Any
    modality: Modality = Modality.Text
    received_at: TimeLike | None = None
    source: str | None = None
    session: str | None = None
    speaker: str | None = None
    id: int | None = None
    surprise_score: float | None = None
    promoted_to: int | None = None

    @classmethod
    def text(cls, text: str) -> SensoryFrame:
        """A frame that holds this text."""
        return cls(text)


@dataclass(frozen=True, slots=True)
class SensoryBuffer:
    """The latest sensory frames, and the limits on how many are kept and for how long."""

    frames: list[SensoryFrame]  # oldest first
    capacity: int
    duration: timedelta

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[SensoryFrame]:
        return iter(self.frames)


class Frames(Journal):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Sensed,)
    __slots__ = ()

    def buffer(self, now: int, capacity: int, duration: timedelta) -> SensoryBuffer:
        latest = (self.entries[row] for row in np.flatnonzero(self.alive)[-capacity:].tolist())
        since = now - times.duration_micros(duration)
        return SensoryBuffer([_frame(entry) for entry in latest if entry.time > since], capacity, duration)


def _frame(entry: Entry) -> SensoryFrame:
    event: events.Sensed = entry.event
    return SensoryFrame(
        data=event.text,
        modality=Modality(event.modality or Modality.Text),
        received_at=times.to_datetime(event.at),
        source=event.source,
        session=event.session,
        speaker=event.speaker,
        id=entry.id,
        surprise_score=event.surprise,
        promoted_to=entry.sources[0] if event.promoted else None,
    )


Board = dict[str, list[Entry]]  # each key's values since it was last cleared, the latest last


class WorkingMemory(Folded[dict[str, Board]]):
    """A board for each session."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.ContextSet, events.ContextCleared)
    __slots__ = ()

    def board(self, session: str) -> Board:
        """A session's entries in order of key, expired ones included."""
        return dict(sorted(self.state.get(session, {}).items()))

    def values(self, session: str, now: int) -> dict[str, Any]:
        latest = (versions[-1].event for versions in self.board(session).values())
        return {event.key: copy.deepcopy(event.value) for event in latest if now < event.expires_at}

    def committed_as(self, episodes: set[int]) -> list[int]:
        """The entries that became these episodes, with those that they overwrote."""
        cleared = (entry for entry in self.entries if isinstance(entry.event, events.ContextCleared))
        return [source for entry in cleared if entry.event.episode in episodes for source in entry.sources]

    def _start(self) -> dict[str, Board]:
        return {}

    def _step(self, state: dict[str, Board], entry: Entry) -> None:
        if isinstance(entry.event, events.ContextSet):
            state.setdefault(entry.event.session, {}).setdefault(entry.event.key, []).append(entry)
        for ended in filter(None, map(self.entry, entry.sources)):
            state[ended.event.session].pop(ended.event.key, None)

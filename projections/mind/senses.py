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
    """Give `observe_sensory` the fields before `id`. The rest are results."""

    data: str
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
        return cls(text)


@dataclass(frozen=True, slots=True)
class SensoryBuffer:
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
        received_at=times.to_datetime(event.at),
        source=event.source,
        session=event.session,
        speaker=event.speaker,
        id=entry.id,
        surprise_score=event.surprise,
        promoted_to=entry.sources[0] if event.promoted else None,
    )


class WorkingMemory(Folded[dict[str, dict[str, Entry]]]):
    """Each session's entries by key."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.ContextSet, events.ContextCleared)
    __slots__ = ()

    def current(self, session: str, now: int) -> list[Entry]:
        return [entry for entry in self.state.get(session, {}).values() if now < entry.event.expires_at]

    def values(self, session: str, now: int) -> dict[str, Any]:
        return {entry.event.key: copy.deepcopy(entry.event.value) for entry in self.current(session, now)}

    def committed_as(self, episodes: set[int]) -> list[int]:
        """The entries that became these episodes, with those they overwrote, which would come back."""
        found: list[int] = []
        versions: dict[tuple[str, str], list[int]] = {}  # since the key was last cleared
        keys: dict[int, tuple[str, str]] = {}
        for entry in self.entries:
            if isinstance(entry.event, events.ContextSet):
                keys[entry.id] = entry.event.session, entry.event.key
                versions.setdefault(keys[entry.id], []).append(entry.id)
            elif entry.sources[0] in keys:
                ended = versions.pop(keys[entry.sources[0]], [])
                found += ended if entry.event.episode in episodes else ()
        return found

    def _start(self) -> dict[str, dict[str, Entry]]:
        return {}

    def _step(self, state: dict[str, dict[str, Entry]], entry: Entry) -> None:
        if isinstance(entry.event, events.ContextSet):
            state.setdefault(entry.event.session, {})[entry.event.key] = entry
        elif (ended := self.entry(entry.sources[0])) is not None:
            state[ended.event.session].pop(ended.event.key, None)

"""The episodic projection: a scope's observations, in columns, in the order they were stored."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic_core import from_json

from mnemolog.eventlog import events, times
from mnemolog.eventlog.bulk import to_json
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Observations
from mnemolog.projections.columns import ABSENT, Array, Column, Labels, Mask, Strings, positions
from mnemolog.projections.digest import Digest
from mnemolog.projections.ledger import Ledger, Members
from mnemolog.projections.records import Provenance


class Episodes(Members):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Observed,)
    __slots__ = (
        "_session_only",
        "_tx_times",
        "_utc_offsets",
        "_valid_starts",
        "details",
        "marked",
        "sessions",
        "sources",
        "speakers",
        "texts",
    )
    saved = (*Members.saved, *__slots__)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.texts = Strings()
        self.sources: Labels[str] = Labels()
        self.sessions: Labels[str] = Labels()
        self.speakers: Labels[str] = Labels()
        self._valid_starts = Column(np.int64)
        self._utc_offsets = Column(np.int16)  # in minutes
        self._tx_times = Column(np.int64)
        self._session_only = Column(np.bool_)
        self.details = Strings()  # what is seldom set or seldom read, as JSON
        self.marked = Column(np.int64)  # the rows that were stored with an importance or tags

    @property
    def valid_starts(self) -> Array:
        return self._valid_starts.values

    @property
    def tx_times(self) -> Array:
        return self._tx_times.values

    @property
    def session_only(self) -> Mask:
        return self._session_only.values

    def utc_offset(self, row: int) -> int:
        """That of the time that it was given, in minutes."""
        return int(self._utc_offsets.values.item(row))

    def local_starts(self, rows: Array | slice = slice(None)) -> Array:
        """Valid times as their speakers' clocks showed them."""
        return self.valid_starts[rows] + self._utc_offsets.values[rows].astype(np.int64) * 60_000_000

    def valid_start(self, row: int) -> datetime:
        return times.to_datetime(self._valid_starts.values.item(row), self._utc_offsets.values.item(row))

    def visible_in(self, session: str | None) -> Mask:
        """What a reader sees who names this session, or none."""
        return self.alive & (~self.session_only if session is None else self.sessions.equal_to(session))

    def apply(self, batch: Observations) -> None:
        each = batch.each
        if any(marked := each(lambda event: event.importance is not None or event.tags is not None)):
            self.marked.extend(len(self) + np.flatnonzero(marked))
        self._ids.extend(batch.ids)
        self._tx_times.extend(batch.tx_times)
        self._valid_starts.extend(batch.starts)
        self._utc_offsets.extend(each(lambda event: event.utc_offset_minutes or 0))
        self.texts.extend(batch.texts)
        self.sources.extend(each(lambda event: event.source))
        self.sessions.extend(each(lambda event: event.session))
        self.speakers.extend(each(lambda event: event.speaker))
        self._session_only.extend(each(lambda event: bool(event.session_only)))
        self.details.extend(each(_details_of))

    def metadata(self, row: int) -> dict[str, Any]:
        return self._detail(row)[0] or {}

    def distinct_metadata(self, start: int, end: int) -> tuple[list[dict[str, Any]], Array]:
        """As `metadata` for many rows: what repeats is read once, and each row has its place in the list."""
        details, places = self.details.distinct_between(start, end)
        return [(from_json(stored)[0] if stored else None) or {} for stored in details], places

    def confidence(self, row: int) -> float:
        confidence = self._detail(row)[2]
        return 1.0 if confidence is None else float(confidence)

    def marks(self, row: int) -> list[Any]:
        """The importance and the tags that it was stored with. `Notes` has them as they are now."""
        return self._detail(row)[3:5] or [None, None]

    def provenance(self, row: int) -> Provenance:
        detail = self._detail(row)
        subjects = detail[5] if len(detail) > 5 else []
        return Provenance(self.sources[row], self.sessions[row], detail[1], detail[0] or {}, subjects)

    def labelled(self, field: str, value: str) -> Array:
        return self.ids[(self.sources if field == "source" else self.sessions).equal_to(value)]

    def origins(self, batch: Sequence[tuple[Row, str | None]]) -> list[tuple[int, int]]:
        """The id and transaction time under which each event counts. With each comes its extractor, if any.

        What was read from an episode counts as of that episode, however late a worker got to it.
        """
        own = [(row.id, row.tx_time) for row, _ in batch]
        if read := [place for place, (_, extractor) in enumerate(batch) if extractor is not None]:
            episodes = [batch[place][0].sources[0] for place in read]
            for place, episode, row in zip(
                read, episodes, positions(self.ids, episodes).tolist(), strict=True
            ):
                if row != ABSENT:
                    own[place] = episode, self.tx_times.item(row)
        return own

    def between(self, start: int, end: int, session: str | None) -> Array:
        """The rows whose valid time starts from `start` to `end` inclusive, in order of that time."""
        rows = np.flatnonzero(
            self.visible_in(session) & (self.valid_starts >= start) & (self.valid_starts <= end)
        )
        return rows[np.argsort(self.valid_starts[rows], kind="stable")]

    def digest(self, digest: Digest) -> None:
        rows = np.flatnonzero(self.alive)
        digest.introduce(self.ids[rows].tolist())
        digest.add_array(self.valid_starts[rows])
        if (offsets := self._utc_offsets.values[rows]).any():
            digest.add_array(offsets)
        digest.add_array(self.tx_times[rows])
        digest.add_array(self.session_only[rows])
        for strings in (self.texts, self.details):
            digest.add_strings(strings, rows)
        for labels in (self.sources, self.sessions, self.speakers):
            digest.add_labels(labels, rows)
        for rank in np.flatnonzero(self._ledger.citing(self.ids[rows])).tolist():
            if sources := digest.ranks(self._ledger.sources_of(int(self.ids[rows[rank]]))):
                digest.add(rank, sources)

    def _detail(self, row: int) -> list[Any]:
        details: list[Any] = from_json(stored) if (stored := self.details[row]) else [None, None, None]
        return details


def _details_of(event: events.Observed) -> str:
    details = (event.metadata, event.trace_id, event.confidence)
    if event.subjects is not None:
        return to_json((*details, event.importance, event.tags, event.subjects))
    if event.importance is not None or event.tags is not None:
        return to_json((*details, event.importance, event.tags))
    return "" if details == (None, None, None) else to_json(details)


class Replacements(NamedTuple):
    """For each superseded row, in ascending order: its successor, and when that was recorded."""

    old: Array
    new: Array
    valid_ends: Array
    tx_times: Array


class Supersessions(Members):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Superseded,)
    __slots__ = ("_episodes", "_links")
    saved = (*Members.saved, "_links")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger)
        self._episodes = episodes
        self._links = Column(np.int64, 3)  # old row, new row, transaction time

    def apply(self, batch: Sequence[tuple[Row, events.Superseded]]) -> None:
        for row, _ in batch:
            old, new = positions(self._episodes.ids, row.sources).tolist()
            if ABSENT not in (old, new):  # a purge may be under way
                self.extend([row.id])
                self._links.extend([(old, new, row.tx_time)])

    def known_at(self, tx_time: int | None = None) -> Replacements:
        """Where an episode was superseded twice, the later one that is alive counts."""
        links = self._links.values[self.alive]
        if tx_time is not None:
            links = links[links[:, 2] <= tx_time]
        latest = len(links) - 1 - np.unique(links[::-1, 0], return_index=True)[1]
        if self._ledger.generation:  # `supersede` refuses a cycle, but an unlearn or a restore can close one
            latest = latest[~np.isin(latest, _oldest_in_cycles(links, latest))]
        old, new, tx_times = links[latest].T
        starts = self._episodes.valid_starts
        return Replacements(old, new, np.maximum(starts[old], starts[new]), tx_times)

    def ends(self, tx_time: int | None) -> dict[int, int]:
        """When each superseded episode stopped being valid, by its id."""
        if not len(self):
            return {}
        known = self.known_at(tx_time)
        return dict(zip(self._episodes.ids[known.old].tolist(), known.valid_ends.tolist(), strict=True))

    def exclude_ended(self, mask: Mask, valid_time: int, tx_time: int | None) -> None:
        if len(self):
            known = self.known_at(tx_time)
            mask[known.old[known.valid_ends <= valid_time]] = False

    def digest(self, digest: Digest) -> None:
        for old, new, tx_time in self._links.values[self.alive].tolist():
            digest.add(digest.ranks(self._episodes.ids[[old, new]]), tx_time)


def _oldest_in_cycles(links: Array, chosen: Array) -> list[int]:
    """The earliest link of each cycle among the chosen ones."""
    backward = chosen[links[chosen, 0] > links[chosen, 1]].tolist()  # every cycle has one
    link_of = dict(zip(links[chosen, 0].tolist(), chosen.tolist(), strict=True)) if backward else {}
    oldest = []
    for link in backward:
        path: list[int] = []
        while link is not None and link_of.pop(int(links[link, 0]), None) is not None:
            path.append(link)
            link = link_of.get(successor := int(links[link, 1]))
        if path and successor in (olds := links[path, 0].tolist()):
            oldest.append(min(path[olds.index(successor) :]))
    return oldest

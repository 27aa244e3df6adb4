"""A scope's tracks: the video, sound, image and caption of each multimodal episode, with their signatures."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Column, Mask, Saved, State, position
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.episodic.media.records import (
    ROLES,
    EncoderConfig,
    EncoderRole,
    MediaInfo,
    MultimodalSignatures,
    info_of,
)
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.packing import pack, unpack
from mnemolog.projections.records import Modality

Encoders = Mapping[EncoderRole, EncoderConfig]

_ROLE_CODES = {role: code for code, role in enumerate(EncoderRole)}
_ID, _EPISODE_ROW, _ROLE, _ENCODABLE = range(4)
_SLOTS_AT_ONCE = 1024
_NO_KEYS: frozenset[str] = frozenset()


class Track(NamedTuple):
    number: int
    id: int
    event: events.MediaAttached

    @property
    def role(self) -> EncoderRole:
        return ROLES[self.event.modality]

    @property
    def info(self) -> MediaInfo:
        return info_of(self.event)


class _Signatures(Saved):
    """What one encoder made of the tracks: a run of signatures for each, one to a window.

    They stay on the host, whatever the device: a cue's model takes far longer than this scan.
    """

    saved = ("words", "_owners", "_runs")

    def __init__(self) -> None:
        self.words = Column(np.uint64, bits.WORDS)
        self._owners = Column(np.int64)
        self._runs = Column(np.int64, 2, changing=True)

    def runs(self, tracks: int) -> Array:
        """Each track's first slot and count."""
        self._runs.pad(tracks, 0)
        return self._runs.values

    def add(self, track: int, windows: bits.Words) -> None:
        self.runs(track + 1)[track] = len(self.words), len(windows)
        self.words.extend(windows)
        self._owners.extend(np.full(len(windows), track))

    def closest(self, cue: bits.Words, tracks: int) -> Array:
        """(cue's windows, tracks): the distance to each track's closest window."""
        least = np.full((len(cue), tracks), bits.BITS, np.int64)
        for start in range(0, len(self.words), _SLOTS_AT_ONCE):
            block = slice(start, start + _SLOTS_AT_ONCE)
            for row, window in zip(least, cue, strict=True):
                np.minimum.at(row, self._owners.values[block], distances_to(window, self.words.values[block]))
        return least


def distances_to(one: bits.Words, many: bits.Words) -> Array:
    distances: Array = np.bitwise_count(many ^ one).sum(axis=1, dtype=np.int64)
    return distances


class Tracks:
    """A track is alive exactly when its episode is.

    Every encoder's signatures are kept, and the store's encoders say which count. So a migration can
    encode everything anew before it changes a single answer.
    """

    folds: ClassVar[tuple[type[events.Event], ...]] = (
        events.MediaAttached,
        events.MediaEncoded,
        events.MediaDiscarded,
    )
    __slots__ = ("_by_row", "_columns", "_episodes", "_kernels", "_signatures", "discarded", "encoders")

    def __init__(self, episodes: Episodes, kernels: Kernels) -> None:
        self.encoders: Encoders = {}
        self.discarded = _NO_KEYS  # the keys that no write may use any more
        self._episodes, self._kernels = episodes, kernels
        self._columns = Column(np.int64, 4)
        self._by_row: dict[int, list[Track]] = {}
        self._signatures: dict[str, _Signatures] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        for row, event in batch:
            if isinstance(event, events.MediaDiscarded):
                self.discarded |= set(event.keys)
            elif isinstance(event, events.MediaAttached):
                self._attach(row, event)
            elif (track := position(self._columns.values[:, _ID], row.sources[0])) is not None:
                self._encode(track, event)

    def of(self, row: int) -> list[Track]:
        """An episode's tracks."""
        return self._by_row.get(row, [])

    def modalities(self, row: int) -> list[Modality]:
        return [Modality(track.event.modality) for track in self.of(row)] or [Modality.Text]

    def rows(self) -> list[int]:
        """The episodes that have more than words."""
        return [row for row in self._by_row if self.modalities(row) != [Modality.Text]]

    def infos(self, row: int) -> list[MediaInfo]:
        return [track.info for track in self.of(row) if track.event.modality != Modality.Text]

    def file_keys(self, among: Mask | None = None) -> set[str]:
        """The file keys of some episodes, or of all, including unlearned ones."""
        tracks = (track for row, own in self._by_row.items() if among is None or among[row] for track in own)
        return {track.event.file[0] for track in tracks if track.event.file is not None}

    def pending(self, encoders: Encoders | None = None) -> Mask:
        """The episodes with a track that its encoder, the store's unless given, has yet to see."""
        waiting = np.zeros(len(self._episodes), np.bool_)
        if not len(self):
            return waiting
        columns = self._columns.values
        for role, encoder in (self.encoders if encoders is None else encoders).items():
            due = (columns[:, _ROLE] == _ROLE_CODES[role]) & (columns[:, _ENCODABLE] > 0)
            waiting[columns[due & (self._runs(encoder)[:, 1] == 0), _EPISODE_ROW]] = True
        return waiting & self._episodes.alive

    def due(self, row: int, encoders: Encoders) -> list[Track]:
        """The tracks that make an episode pending."""
        return [
            track
            for track in self.of(row)
            if track.role in encoders
            and self._columns.values[track.number, _ENCODABLE]
            and not self._runs(encoders[track.role])[track.number, 1]
        ]

    def windows(self, track: Track) -> bits.Words:
        """The signatures of a track's windows; empty until it is encoded."""
        encoder = self.encoders.get(track.role)
        if encoder is None or encoder.version not in self._signatures:
            return np.zeros((0, bits.WORDS), np.uint64)
        start, count = self._runs(encoder)[track.number].tolist()
        return self._signatures[encoder.version].words.values[start : start + count]

    def signature_count(self, among: Mask) -> int:
        """The number of signatures in some episodes' tracks."""
        return sum(
            len(self.windows(track)) for row, own in self._by_row.items() if among[row] for track in own
        )

    def signatures(self, row: int, gist: HV | None) -> MultimodalSignatures | None:
        """None for an episode of plain text. In a store without a text encoder, a caption has its gist."""
        found = {}
        for track in self.of(row):
            own = HV(bits.majority(windows)) if len(windows := self.windows(track)) else None
            found[track.event.modality] = own if track.role in self.encoders else gist
        return MultimodalSignatures(**found) if found else None

    def distances(self, role: EncoderRole, cue: bits.Words, allowed: Mask) -> tuple[Array, Array]:
        """The rows of the allowed episodes with encoded tracks of this role, once for each such track.

        And for each of the cue's windows and each of those tracks, the distance to its closest window.
        """
        encoder, columns = self.encoders.get(role), self._columns.values
        if encoder is None or encoder.version not in self._signatures:
            return np.zeros(0, np.int64), np.zeros((len(cue), 0), np.int64)
        chosen = allowed[columns[:, _EPISODE_ROW]] & (self._runs(encoder)[:, 1] > 0)
        return columns[chosen, _EPISODE_ROW], self._signatures[encoder.version].closest(cue, len(self))[
            :, chosen
        ]

    def save(self) -> State:
        tracks = ((row, track) for row, own in self._by_row.items() for track in own)
        return {
            "columns": self._columns,
            "tracks": [pack(track.event, row, track.number, track.id) for row, track in tracks],
            "discarded": sorted(self.discarded),
            "signatures": {version: own.save() for version, own in self._signatures.items()},
        }

    def restore(self, state: State) -> None:
        self._columns, self.discarded = state["columns"], frozenset(state["discarded"])
        for event, row, number, identifier in map(unpack, state["tracks"]):
            self._by_row.setdefault(row, []).append(Track(number, identifier, event))
        for version, saved in state["signatures"].items():
            self._signatures.setdefault(version, _Signatures()).restore(saved)

    def digest(self, digest: Digest) -> None:
        for row, tracks in self._by_row.items():
            for track in tracks if self._episodes.alive[row] else ():
                event = track.event
                content = event.file and event.file[1:]  # its key is random
                digest.add(digest.ranks([int(self._episodes.ids[row])]), event.modality, event.info, content)
                digest.add_array(self.windows(track))

    def _attach(self, row: Row, event: events.MediaAttached) -> None:
        if (episode := position(self._episodes.ids, row.sources[0])) is not None:  # a purge may be under way
            self._by_row.setdefault(episode, []).append(track := Track(len(self), row.id, event))
            encodable = event.file is not None or event.modality == Modality.Text
            self._columns.extend([(row.id, episode, _ROLE_CODES[track.role], encodable)])

    def _encode(self, track: int, event: events.MediaEncoded) -> None:
        windows = self._kernels.project(np.frombuffer(event.blob, np.int8).reshape(-1, event.dimensions))
        self._signatures.setdefault(event.encoder, _Signatures()).add(track, windows)

    def _runs(self, encoder: EncoderConfig) -> Array:
        own = self._signatures.get(encoder.version)
        return np.zeros((len(self), 2), np.int64) if own is None else own.runs(len(self))

"""All of one scope's state, which is built from the scope's rows."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Batch, Observations
from mnemolog.projections.clock import ScopeClock
from mnemolog.projections.columns import ABSENT, Array, Column, Mask, Saved, State, position, positions
from mnemolog.projections.control import Control
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes, Supersessions
from mnemolog.projections.episodic.media.tracks import Tracks
from mnemolog.projections.episodic.notes import Notes
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.hdc.kernels import Kernels, default_kernels
from mnemolog.projections.journal import Journal
from mnemolog.projections.keys import Keys
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.mind.attention import Attention
from mnemolog.projections.mind.beliefs import Beliefs
from mnemolog.projections.mind.goals import Goals
from mnemolog.projections.mind.procedures import Procedures
from mnemolog.projections.mind.self_vector import SelfVector, SelfVectorSnapshot
from mnemolog.projections.mind.senses import Frames, WorkingMemory
from mnemolog.projections.projection import Projection
from mnemolog.projections.records import Episode
from mnemolog.projections.search.answer_vectors import AnswerVectors
from mnemolog.projections.search.gists import LEXICAL, Gists
from mnemolog.projections.search.index import TextIndex
from mnemolog.projections.search.knowledge import ClaimIndex, FactIndex
from mnemolog.projections.search.lexical import terms_signature
from mnemolog.projections.search.relations import RelationIndex
from mnemolog.projections.semantic.candidates import Candidates
from mnemolog.projections.semantic.concepts import Concepts
from mnemolog.projections.semantic.consolidation import Consolidation
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Facts
from mnemolog.projections.semantic.readings import Readings
from mnemolog.projections.semantic.triples import triples_signature
from mnemolog.projections.semantic.unread import Unread
from mnemolog.projections.semantic.verdicts import Verdicts

_EMPTY_BYTES = 30_000  # once its columns have room to grow
_EPISODE_BYTES = 150
_SIGNATURE_BYTES = 1400  # with room to grow
_OBJECT_BYTES = 900
_CACHE_BYTES = 40  # for each event: masks, and what reads have unpacked
# Any later projection adds nothing to the digest while it is empty, so that old stores keep theirs.
_IN_FORMAT_1 = (
    *(Episodes, Supersessions, Gists, Tracks, Unread, Facts, Epochs),
    *(Concepts, Beliefs, Goals, Procedures, Frames, WorkingMemory, Attention, Notes),
)


class Scope(Saved):
    __slots__ = (
        "__weakref__",
        "_blank",
        "_candidates",
        "_cites_others",
        "_claim_index",
        "_index",
        "_indexed",
        "_last_hash",
        "_projections",
        "_self_vector",
        "_shed_bytes",
        "answer_vectors",
        "attention",
        "beliefs",
        "clock",
        "concepts",
        "consolidation",
        "encoder",
        "episodes",
        "epochs",
        "fact_index",
        "facts",
        "fenced",
        "frames",
        "gists",
        "goals",
        "id",
        "journals",
        "kernels",
        "keys",
        "ledger",
        "namings",
        "notes",
        "procedures",
        "readings",
        "relation_index",
        "revision",
        "saved_events",
        "supersessions",
        "tracks",
        "unread",
        "verdicts",
        "weight",
        "working_memory",
    )
    saved = (
        "_blank",
        "_cites_others",
        "_index",
        "clock",
        "encoder",
        "fact_index",
        "fenced",
        "keys",
        "ledger",
        "relation_index",
    )

    def __init__(self, scope_id: str, encoder: str | None, kernels: Kernels) -> None:
        self.id = scope_id
        self.weight = _EMPTY_BYTES  # about what it would take in memory, had it no snapshot
        self._shed_bytes = 0
        self.saved_events = 0  # how many it had at its latest snapshot
        self._last_hash = b""
        self._blank = Column(np.int64)  # the events that came without content
        self.namings: dict[int, events.ScopeNamed] = {}  # more than one if the name was unlearned
        self._cites_others = False
        self.encoder = encoder
        self.kernels = kernels
        self.revision = 0  # the control log's position at this scope's latest unlearn or restore
        self.ledger = Ledger()
        self.clock = ScopeClock(self.ledger)
        self.keys = Keys()
        self.fenced = Column(np.int64)  # the events that a purge has listed for erasure
        self.episodes = Episodes(self.ledger)
        self.supersessions = Supersessions(self.ledger, self.episodes)
        self.gists = Gists(self.episodes, encoder, kernels)
        self.tracks = Tracks(self.episodes, kernels)
        self.unread = Unread(self.episodes)
        self.concepts = Concepts(self.ledger, self.episodes)
        self.readings = Readings(self.ledger, self.episodes)
        self.answer_vectors = AnswerVectors(self.ledger, self.episodes)
        self.verdicts = Verdicts(self.ledger, self.episodes)
        self.facts = Facts(self.ledger, self.episodes, self.supersessions, self.concepts, self.verdicts)
        self.epochs = Epochs(self.episodes)
        self.consolidation = Consolidation(self.ledger, self.episodes, self.facts, self.epochs)
        self.beliefs = Beliefs(self.ledger, self.episodes, self.facts, self.epochs, self.consolidation)
        self.goals = Goals(self.ledger, self.episodes)
        self.procedures = Procedures(self.ledger, self.episodes)
        self.frames = Frames(self.ledger, self.episodes)
        self.working_memory = WorkingMemory(self.ledger, self.episodes)
        self.attention = Attention(self.ledger, self.episodes)
        self.notes = Notes(self.ledger, self.episodes)
        self.fact_index = FactIndex(self.facts, default_kernels())  # on the host: only gists are evicted
        self.relation_index = RelationIndex(self.facts)
        # These fold no events, and most scopes never need them.
        self._candidates: Candidates | None = None
        self._claim_index: ClaimIndex | None = None
        self._self_vector: SelfVector | None = None
        self._index = TextIndex(self.episodes, self.gists if encoder == LEXICAL else None, kernels)
        self._indexed = 0  # how many episodes there were when it last caught up
        self.journals: tuple[Journal, ...] = (
            self.concepts,
            self.beliefs,
            self.goals,
            self.procedures,
            self.frames,
            self.working_memory,
            self.attention,
            self.notes,
        )
        # Each comes after those it refers to.
        self._projections: tuple[Projection, ...] = (
            self.episodes,
            self.supersessions,
            self.gists,
            self.tracks,
            self.unread,
            self.readings,
            self.answer_vectors,
            self.facts,
            self.verdicts,
            self.epochs,
            *self.journals,
        )

    @classmethod
    def knowing(cls, scope_id: str, control: Control, kernels: Kernels) -> "Scope":
        """An empty scope that knows what is unlearned, so that the fold leaves its clock up to date."""
        scope = cls(scope_id, control.encoder, kernels)
        scope.ledger.hide(control.hidden, control.suppressed)
        return scope

    @property
    def nbytes(self) -> int:
        """An estimate of its private memory, which leaves out the pages that are mapped."""
        return self.weight - self._shed_bytes

    @property
    def name(self) -> str | None:
        for event, named in self.namings.items():
            if not len(self.ledger.hidden) or self.ledger.is_alive(event):
                return named.text
        return None

    @property
    def space(self) -> str | None:
        """Either "team" or "organisation", if it is shared."""
        return next((named.space for named in self.namings.values()), None)

    @property
    def label(self) -> str | None:
        """The scope's name in reports on the whole store."""
        return self.name if self.space is None or self.name is None else f"[{self.space}] {self.name}".strip()

    @property
    def candidates(self) -> Candidates:
        self._candidates = self._candidates or Candidates(self.facts)
        return self._candidates

    @property
    def claim_index(self) -> ClaimIndex:
        self._claim_index = self._claim_index or ClaimIndex(self.beliefs)
        return self._claim_index

    @property
    def self_vector(self) -> SelfVector:
        self._self_vector = self._self_vector or SelfVector(
            self.ledger, self.episodes, self.gists, self.epochs
        )
        return self._self_vector

    @property
    def index(self) -> TextIndex:
        self.catch_up_index()
        return self._index

    def catch_up_index(self) -> None:
        if self._indexed != (size := len(self.episodes.ids)):
            self._index.catch_up()
            self._indexed = size

    def apply(self, batch: Batch) -> None:
        envelopes, self._last_hash, observations, rows = batch
        self.ledger.add(envelopes)
        if any(envelopes.key_hashes):
            for key_hash, event_id in zip(envelopes.key_hashes, envelopes.ids, strict=True):
                if key_hash is not None:
                    self.keys.add(key_hash, event_id)
        rows = self.readings.attributed(rows)
        contents = list(map(events.to_event, rows))
        rows = self.clock.stamp(observations, rows, contents)
        if observations is not None:
            self._observe(observations)
        by_type: dict[type, list[tuple[Row, Any]]] = {}
        for row, event in zip(rows, contents, strict=True):
            if event is not None:
                by_type.setdefault(type(event), []).append((row, event))
            else:
                self._blank.extend([row.id])
        for event_type, pairs in by_type.items():
            self._note(event_type, pairs)
        for place, types in _routes(tuple(by_type), tuple(map(type, self._projections))):
            pairs = by_type[types[0]]
            if len(types) > 1:
                pairs = sorted((pair for one in types for pair in by_type[one]), key=lambda pair: pair[0].id)
            self._projections[place].apply(pairs)

    def _observe(self, observations: Observations) -> None:
        self.weight += 2 * observations.chars + len(observations.ids) * (_EPISODE_BYTES + _SIGNATURE_BYTES)
        if observations.cited:
            self._cites_others |= ABSENT in positions(self.ledger.ids, observations.cited)
        self.episodes.apply(observations)
        self.unread.observe(observations)
        self.readings.observe(observations)

    def _note(self, event_type: type, batch: list[tuple[Row, Any]]) -> None:
        if event_type is events.Read:
            self.weight += sum([len(event.blob or b"") for _, event in batch])
        elif event_type is not events.Encoded:
            size = sum([len(row.text or "") + len(row.payload or "") for row, _ in batch])
            self.weight += 2 * size + len(batch) * _OBJECT_BYTES
        if event_type is events.ScopeNamed:
            self.namings.update((row.id, named) for row, named in batch)
        elif event_type is events.Erased:
            self.fenced.extend([event for _, erased in batch for event in erased.events])

    def holds_any_of(self, purged: Array) -> bool:
        """Whether it has any content that goes with these events."""
        doomed = self.ledger.ids[~self.ledger.alive_without(purged)]
        return ABSENT in positions(self._blank.values, doomed)

    def save(self) -> State:
        self.catch_up_index()
        return {
            **super().save(),
            "last_hash": self._last_hash.hex(),
            "namings": [(event, named.text, named.space) for event, named in self.namings.items()],
            "projections": [projection.save() for projection in self._projections],
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._last_hash, self.saved_events = bytes.fromhex(state["last_hash"]), len(self.ledger)
        self.namings = {event: events.ScopeNamed(text, space) for event, text, space in state["namings"]}
        for projection, part in zip(self._projections, state["projections"], strict=True):
            projection.restore(part)

    def note_saved(self, weight: int, private_bytes: int) -> None:
        """What had this weight is in a snapshot now, and its columns take this much private memory."""
        self._shed_bytes = weight - _EMPTY_BYTES - private_bytes - _CACHE_BYTES * self.saved_events

    def follow(self, control: Control) -> bool:
        """Hide what is unlearned and bring back what is restored. True if there was any such news."""
        migrated, self.tracks.encoders = self.tracks.encoders is not control.encoders, control.encoders
        if (
            revision := control.revision() if self._cites_others else control.revision(self.id)
        ) == self.revision:
            return migrated and len(self.tracks) > 0
        self.revision, self.verdicts.restored_at = revision, control.restored_at(self.id)
        self.ledger.hide(control.hidden, control.suppressed)
        self.clock.review()
        self.gists.table.evict(self.episodes.alive)
        return True

    def unencoded(self) -> Mask:
        if self._all_encoded:
            return np.zeros(len(self.episodes), np.bool_)
        waiting: Mask = self.gists.chunk_counts == 0
        return waiting & self.episodes.alive

    def pending_count(self) -> int:
        """How many episodes `unencoded` has, at no cost in the usual case."""
        return 0 if self._all_encoded else int(np.count_nonzero(self.unencoded()))

    @property
    def _all_encoded(self) -> bool:
        return self.encoder in (LEXICAL, None) or self.gists.done == len(self.episodes)

    def signatures(self, terms: list[int], vectors: Array | None) -> Words:
        """A text's gist signatures: from its chunks' int8 embeddings, or without them from its terms."""
        if vectors is None:
            return terms_signature(terms, self.kernels)[None]
        self.gists.require_dimensions(vectors.shape[-1])
        return self.kernels.project(np.atleast_2d(vectors))

    def at(self, now: int) -> "Scope":
        """Set the reader's time, which says whether the scheduled epoch is over."""
        self.epochs.now = self.clock.now(now)
        return self

    def effective_epochs(self) -> list[int]:
        """The epochs that a caller asked for, and those that cover something alive."""
        epochs, episodes, facts = self.epochs, self.episodes, self.facts
        ends = [epochs[epoch].end for epoch in range(len(epochs))]
        inputs = np.concatenate([episodes.ids[episodes.alive], facts.origins[facts.alive]])
        covered = set(np.searchsorted(np.array(ends, np.int64), inputs).tolist())
        return [epoch for epoch in range(len(ends)) if epoch in covered or epochs[epoch].rules.manual]

    def self_snapshots(self) -> list[SelfVectorSnapshot]:
        self.catch_up_index()  # lexical signatures are made on first use
        return self.self_vector.snapshots()

    def episode_records(self, rows: Array | Sequence[int]) -> list[Episode]:
        episodes, replaced = self.episodes, self.supersessions.known_at()
        self.catch_up_index()
        records = []
        for row in map(int, rows):
            event, link = int(episodes.ids[row]), position(replaced.old, row)
            triples, gist = self.facts.triples_of(event), self.gists.signature(row)
            mentioned = self.concepts.in_episode(event)
            media, signatures = self.tracks.infos(row), self.tracks.signatures(row, gist)
            signature = triples_signature(triples) if triples else gist
            records.append(
                Episode(
                    id=event,
                    text=episodes.texts[row],
                    speaker=episodes.speakers[row],
                    provenance=episodes.provenance(row),
                    confidence=episodes.confidence(row),
                    t_valid_start=episodes.valid_start(row),
                    t_valid_end=None
                    if link is None
                    else times.to_datetime(replaced.valid_ends[link], episodes.utc_offset(row)),
                    t_tx_start=times.to_datetime(episodes.tx_times[row]),
                    t_tx_end=None if link is None else times.to_datetime(replaced.tx_times[link]),
                    superseded_by=None if link is None else int(episodes.ids[replaced.new[link]]),
                    derived_from=self.ledger.sources_of(event),
                    triples=triples,
                    signature=signatures.bound() if signatures and media else signature,
                    gist_signature=gist,
                    modalities=self.tracks.modalities(row),
                    modality_signatures=signatures,
                    media=media,
                    concepts=[name for name, _, _ in mentioned.concepts],
                    dates=[times.to_datetime(day) for day in mentioned.dates or ()],
                )
            )
        return [self.notes.with_notes(int(row), one) for row, one in zip(rows, records, strict=True)]

    def digest(self) -> str:
        with collector_paused(len(self.ledger)):
            return self._digest()

    def _digest(self) -> str:
        self.at(times.LATEST - 1)  # the scheduled epoch counts, so that the digest is the same at any time
        digest = Digest()
        self.index.digest(digest)
        for part in self._projections:
            if type(part) in _IN_FORMAT_1:
                digest.add()  # a boundary, so that no part can pass for the next
            part.digest(digest)
        for epoch in self.effective_epochs():
            digest.add(events.to_content(self.epochs[epoch].rules))
        for snapshot in self.self_snapshots():
            digest.add_array(snapshot.signature.bits)
        return digest.hex()


@functools.lru_cache(1024)
def _routes(
    present: tuple[type, ...], projections: tuple[type[Projection], ...]
) -> list[tuple[int, list[type]]]:
    """The places of the projections that fold any of these event types, each with its types."""
    wanted = ([one for one in present if one in projection.folds] for projection in projections)
    return [(place, types) for place, types in enumerate(wanted) if types]

"""The journal of what was said about episodes after they were stored, and how it bears on reads."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Array, Column, Labels, Mask, positions, present
from mnemolog.projections.episodic import schemas
from mnemolog.projections.episodic.annotation_columns import NEUTRAL_OUTCOME, Annotations, InitialAnnotations
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.episodic.schemas import FieldChange, MetadataSchema, SchemaMigration
from mnemolog.projections.journal import Entry, Folded
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.records import DEFAULT_IMPORTANCE, Episode, Provenance
from mnemolog.projections.search import filters
from mnemolog.projections.search.filters import Condition, Group, MetadataIndex
from mnemolog.projections.search.query import Search

# Shares of the best score, from the lowest value to the highest.
_IMPORTANCE_BONUS = 0.5
_OUTCOME_BONUS = 1.0


@dataclass(frozen=True, slots=True)
class Link:
    """Read as "`from_id` `relation` `to_id`": a fix solves a problem."""

    id: int
    from_id: int
    relation: str
    to_id: int
    strength: float
    at: datetime


@dataclass(frozen=True, slots=True)
class Outcome:
    """How acting on an episode went, as given to `record_outcome`."""

    id: int
    episode_id: int
    score: float
    note: str | None
    metadata: dict[str, Any]
    at: datetime


class Amended:
    """Episodes' metadata after the edits and backfills that came later."""

    __slots__ = ("_backfills", "_edited", "_episodes", "index")

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._backfills: list[tuple[int, list[FieldChange]]] = []
        self._edited: dict[int, tuple[int, dict[str, Any]]] = {}  # by row: the last edit's id and result
        self.index: MetadataIndex | None = None  # None while nothing is amended

    def __len__(self) -> int:
        return len(self._episodes)

    def metadata(self, row: int) -> dict[str, Any]:
        as_of, metadata = self._edited.get(row) or (self._episodes.ids[row], self._episodes.metadata(row))
        for event, changes in self._backfills:
            if event > as_of:
                metadata = schemas.backfilled(metadata, changes)
        return metadata

    def edit(self, row: int, entry: Entry) -> None:
        self._edited[row] = entry.id, edited(self.metadata(row), entry.event)
        self.index = self.index or MetadataIndex(self)
        self.index.refresh(row)

    def backfill(self, event: int, changes: list[FieldChange]) -> None:
        self._backfills.append((event, changes))
        self.index = MetadataIndex(self)


def edited(metadata: dict[str, Any], event: events.Annotated) -> dict[str, Any]:
    kept = {key: value for key, value in metadata.items() if key not in (event.remove_metadata or ())}
    return kept | (event.metadata or {})


@dataclass(slots=True)
class State:
    annotations: Annotations
    amended: Amended
    schema: MetadataSchema | None = None
    schema_event: int = 0
    outcomes: dict[int, list[Entry]] = field(default_factory=dict)  # by episode id
    links: list[Entry] = field(default_factory=list)
    ends: Column = field(default_factory=lambda: Column(np.int64, 2))  # each link's two episode ids
    relations: Labels[str] = field(default_factory=Labels)


class Notes(Folded[State]):
    """A scope that has no notes, and no episode with importance or tags, never builds the state."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (
        events.Annotated,
        events.EpisodesUsed,
        events.Linked,
        events.OutcomeRecorded,
        events.SchemaRegistered,
        events.SchemaMigrated,
    )
    __slots__ = ("_given",)

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger, episodes)
        self._given: InitialAnnotations | None = None

    @property
    def in_use(self) -> bool:
        return bool(len(self) or len(self._episodes.marked))

    @property
    def schema(self) -> MetadataSchema | None:
        return self.state.schema if len(self) else None

    @property
    def annotations(self) -> Annotations:
        annotations = self.state.annotations
        annotations.catch_up(self._episodes)
        return annotations

    def metadata(self, row: int) -> dict[str, Any]:
        return copy.deepcopy(self.state.amended.metadata(row))

    def matching(self, condition: Condition | Group, as_stored: MetadataIndex) -> Mask:
        index = (self.state.amended.index if len(self) else None) or as_stored
        return filters.passing(condition, index.matching)

    def narrow(self, passing: Mask, search: Search, now: int, as_stored: MetadataIndex) -> None:
        """Take out, in place, the rows that fail the search's conditions on metadata and notes."""
        for condition in search.metadata:
            passing &= self.matching(condition, as_stored)
        if search.tags or search.any_tags:
            passing &= self.annotations.tagged(search.tags, search.any_tags)
        if search.min_importance:
            passing &= self.importance(slice(None), search, now) >= search.min_importance
        if search.relation is not None or search.linked_to is not None:
            ends = self.state.ends.values
            wanted = self._related(search.relation) & (
                search.linked_to is None or ends[:, 1] == search.linked_to
            )
            linked = np.zeros(len(passing), np.bool_)
            linked[self._episodes.ids.searchsorted(ends[wanted, 0])] = True
            passing &= linked

    def importance(self, rows: Array | slice, search: Search, now: int) -> Array:
        half_life = search.importance_half_life
        return self.annotations.faded(
            rows, now, None if half_life is None else times.duration_micros(half_life)
        )

    def favour(self, rows: Array, search: Search, now: int, fit: Array) -> Array:
        """What importance and outcomes add to the rows' scores, or take off, as a share of the best score.

        It goes by each row's `fit` to the cue: notes reorder what answers it, and bring in nothing else.
        """
        outcome = np.nan_to_num(self.annotations.outcome.values[rows] - NEUTRAL_OUTCOME)
        importance = self.importance(rows, search, now) - DEFAULT_IMPORTANCE
        favour: Array = (_IMPORTANCE_BONUS * importance + _OUTCOME_BONUS * outcome) * fit
        return favour / max(float(fit.max()), 1e-9)

    def shown(self, row: int) -> dict[str, Any]:
        """The fields of an episode's record, or of a match, that notes can change."""
        provenance: Provenance = self._episodes.provenance(row)
        if not self.in_use:
            return {"provenance": provenance}
        annotations = self.annotations
        return {
            "provenance": replace(provenance, metadata=self.metadata(row)),
            "importance": float(annotations.importance.values[row]),
            "tags": annotations.tags(row),
        }

    def with_notes(self, row: int, episode: Episode) -> Episode:
        if not self.in_use:
            return episode
        annotations = self.annotations
        outcome, uses = float(annotations.outcome.values[row]), int(annotations.uses.values[row])
        return replace(
            episode,
            **self.shown(row),
            outcome=None if np.isnan(outcome) else outcome,
            uses=uses,
            last_used=times.to_datetime(annotations.last_used.values[row]) if uses else None,
        )

    def links(self, episode: int, relation: str | None) -> list[Link]:
        """The links from or to an episode, oldest first. A repeated link counts once, as last given."""
        state = self.state
        touching = (state.ends.values == episode).any(axis=1) & self._related(relation)
        latest: dict[tuple[Any, ...], Link] = {}
        for entry in (state.links[index] for index in np.flatnonzero(touching).tolist()):
            (start, end), event = entry.sources, entry.event
            at = times.to_datetime(entry.time)
            latest[start, event.relation, end] = Link(
                entry.id, start, event.relation, end, event.strength, at
            )
        return list(latest.values())

    def outcomes(self, episodes: Iterable[int] | None) -> list[Outcome]:
        """Oldest first."""
        held = self.state.outcomes
        found = sorted(
            entry for one in (held if episodes is None else episodes) for entry in held.get(one, ())
        )
        return [
            Outcome(
                entry.id,
                entry.sources[0],
                entry.event.score,
                entry.event.text,
                copy.deepcopy(entry.event.metadata) or {},
                times.to_datetime(entry.time),
            )
            for entry in found
        ]

    def _related(self, relation: str | None) -> Mask:
        relations = self.state.relations
        return np.ones(len(relations), np.bool_) if relation is None else relations.equal_to(relation)

    def _start(self) -> State:
        self._given = self._given or InitialAnnotations()
        return State(Annotations(self._given), Amended(self._episodes))

    def _step(self, state: State, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, events.SchemaRegistered | events.SchemaMigrated):
            _change_schema(state, entry)
            return
        rows = present(positions(self._episodes.ids, entry.sources))
        if not len(rows) or (isinstance(event, events.Linked) and len(rows) < 2):  # a purge is under way
            return
        if isinstance(event, events.Linked):
            state.links.append(entry)
            state.ends.extend([entry.sources])
            state.relations.extend([event.relation])
            return
        annotations, row = state.annotations, int(rows[0])
        annotations.catch_up(self._episodes)
        if isinstance(event, events.EpisodesUsed):
            annotations.uses.values[rows] += 1
            annotations.last_used.values[rows] = np.maximum(annotations.last_used.values[rows], entry.time)
        elif isinstance(event, events.OutcomeRecorded):
            state.outcomes.setdefault(entry.sources[0], []).append(entry)
            annotations.rate(row, event.score)
        else:
            _annotate(state, row, entry)


def _annotate(state: State, row: int, entry: Entry) -> None:
    event, importance = entry.event, state.annotations.importance.values
    if event.importance is not None:
        importance[row] = event.importance
    if event.decay is not None:
        importance[row] *= 1 - event.decay
    if event.tags or event.remove_tags:
        state.annotations.retag(row, event.tags or (), event.remove_tags or ())
    if event.metadata or event.remove_metadata:
        state.amended.edit(row, entry)


def migration_of(event: events.SchemaMigrated) -> SchemaMigration:
    changes = list(map(schemas.change_from_json, event.changes))
    return SchemaMigration(event.from_version, event.to_version, changes, event.description)


def _change_schema(state: State, entry: Entry) -> None:
    event = entry.event
    if isinstance(event, events.SchemaRegistered):
        version = event.first_version if state.schema is None else state.schema.version + 1
        fields = schemas.fields_from_json(event.fields)
        state.schema = MetadataSchema(fields, event.name, version, times.to_datetime(entry.time))
    else:
        migration = migration_of(event)
        try:
            state.schema = schemas.migrated(state.schema, migration)
        except InvalidInputError:
            return  # an unlearn or a restore has changed what came before it, so it would have been refused
        if event.backfill:
            state.amended.backfill(entry.id, migration.changes)
    state.schema_event = entry.id

"""Importance, tags, links, outcomes and metadata schemas, and listing episodes by them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypedDict, TypeVar, Unpack, get_args

from mnemolog.actors.requests import notes
from mnemolog.actors.requests.calls import Request
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.notes import MigrationPlan, Order
from mnemolog.api.handle import Handle
from mnemolog.api.recall import as_query
from mnemolog.client import sharing
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError, warn_of_schema
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import partition_of
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.episodic.notes import Link, Outcome
from mnemolog.projections.episodic.schemas import MetadataSchema, SchemaMigration
from mnemolog.projections.records import Episode, checked_relation, checked_tags
from mnemolog.projections.search.query import Query

R = TypeVar("R")


class EpisodeFilters(TypedDict, total=False):
    """Those of recall's options that say which episodes count."""

    session: str | None
    metadata: Mapping[str, Any] | None
    tags: Iterable[str]
    any_tags: Iterable[str]
    min_importance: float
    importance_half_life: timedelta | None
    relation: str | None
    linked_to: int | None
    as_of: TimeLike | None
    include_superseded: bool


class NoteMethods(Handle):
    def episodes(
        self,
        *,
        order: Order = "oldest",
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[EpisodeFilters],
    ) -> list[Episode]:
        """This scope's own episodes that pass the filters, by when they happened or by importance."""
        if order not in get_args(Order):
            raise InvalidInputError(f"order must be one of {', '.join(get_args(Order))}")
        limit = None if limit is None else checks.identifier(limit, "limit")
        return self._client.read_caught_up(
            notes.listed, _query(filters), order, checks.identifier(offset, "offset"), limit
        )

    def count_episodes(self, **filters: Unpack[EpisodeFilters]) -> int:
        """The number of this scope's own episodes that pass the filters."""
        return self._client.read(notes.counted, _query(filters))

    def annotate(
        self,
        id: int,
        *,
        importance: float | None = None,
        tags: Iterable[str] = (),
        remove_tags: Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
        remove_metadata: Iterable[str] = (),
    ) -> None:
        """Set an episode's importance, add or remove tags, set or remove keys of its metadata.

        What is replaced or removed stays in the log; to be rid of it, unlearn it.
        """
        event = events.Annotated(
            importance=None if importance is None else checks.fraction(importance, "importance"),
            tags=list(checked_tags(tags, "tags")) or None,
            remove_tags=list(checked_tags(remove_tags, "remove_tags")) or None,
            metadata=checks.json_object(metadata, "metadata"),
            remove_metadata=list(checked_tags(remove_metadata, "remove_metadata")) or None,
        )
        if event == events.Annotated():
            raise InvalidInputError("annotate was given nothing to change")
        warn_of_schema(self._ask_holder(id := _id(id), notes.Annotate([(id, event)])), stacklevel=2)

    def decay(self, id: int, rate: float = 0.1) -> None:
        """Lower an episode's importance by the fraction `rate`."""
        event = events.Annotated(decay=checks.fraction(rate, "rate"))
        self._ask_holder(id := _id(id), notes.Annotate([(id, event)]))

    def mark_used(self, ids: Sequence[int]) -> None:
        """Count a use of these episodes of one scope. `importance_half_life` runs from the last use."""
        if episodes := checks.identifiers(ids, "ids"):
            self._ask_holder(episodes[0], notes.AddNote(events.EpisodesUsed(), episodes))

    def link(self, from_id: int, relation: str, to_id: int, strength: float = 1.0) -> int:
        """Relate two episodes of one scope, and return the link's id. It goes when either is unlearned."""
        ends = checks.identifier(from_id, "from_id"), checks.identifier(to_id, "to_id")
        if ends[0] == ends[1]:
            raise InvalidInputError("an episode cannot be linked to itself")
        event = events.Linked(checked_relation(relation, "relation"), checks.fraction(strength, "strength"))
        return self._ask_holder(ends[0], notes.AddNote(event, ends))

    def links(self, id: int, relation: str | None = None) -> list[Link]:
        """The links from and to an episode, oldest first."""
        relation = None if relation is None else checked_relation(relation, "relation")
        return self._ask_holder(id := _id(id), ReadFunction(notes.links, (id, relation), {}, catch_up=False))

    def record_outcome(
        self, id: int, score: float | bool, note: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> int:
        """Say how acting on an episode went, from 0 or False to 1 or True. It moves its rank in recall."""
        event = events.OutcomeRecorded(
            checks.fraction(float(score) if isinstance(score, bool) else score, "score"),
            None if note is None else checks.text(note, "note"),
            checks.json_object(metadata, "metadata"),
        )
        return self._ask_holder(id := _id(id), notes.AddNote(event, [id]))

    def outcomes(self, ids: Sequence[int] | None = None) -> list[Outcome]:
        """The outcomes of these episodes, or of all this scope's own, oldest first."""
        if ids is None:
            return self._client.read(notes.outcomes, None)
        request = ReadFunction(notes.outcomes, (checks.identifiers(ids, "ids"),), {}, catch_up=False)
        parts = [
            self._client.ask(request),
            *self._client.ask_scopes(request, sharing.shared_scopes(self._client)),
        ]
        return sorted((outcome for part in parts for outcome in part), key=lambda outcome: outcome.at)

    def register_schema(self, schema: MetadataSchema) -> None:
        """From now on, hold the metadata that this scope stores to a schema. See `strict_metadata`."""
        event = notes.schema_event(checks.instance(schema, "schema", MetadataSchema))
        self._client.write(notes.change_schema, event)

    def get_schema(self) -> MetadataSchema | None:
        """This scope's metadata schema, or None if none is registered."""
        return self._client.read(notes.schema)

    def plan_migration(self, migration: SchemaMigration, *, backfill: bool = True) -> MigrationPlan:
        """A dry run of `migrate_schema`, which refuses what that would."""
        return self._client.read(notes.plan, _migration(migration, backfill))

    def migrate_schema(self, migration: SchemaMigration, *, backfill: bool = True) -> None:
        """Change the schema and, with `backfill`, the metadata of every episode so far. It is one event."""
        self._client.write(notes.change_schema, _migration(migration, backfill))

    def _ask_holder(self, episode: int, request: Request[R]) -> R:
        """An id that recall returned may be a team's or the organisation's."""
        client = self._client
        try:
            return client.ask(request)
        except NotFoundError:
            client.require_access()
            near = [one for one in sharing.shared_scopes(client) if partition_of(one) == log_of(episode)]
            held = client.ask_scopes(ReadFunction(notes.records, ([episode],), {}, catch_up=False), near)
            if not (holders := [scope_id for scope_id, found in zip(near, held, strict=True) if found]):
                raise
        return client.ask_scopes(request, holders)[0]


def _id(episode: object) -> int:
    return checks.identifier(episode, "the episode id")


def _migration(migration: object, backfill: bool) -> events.SchemaMigrated:
    return notes.migration_event(checks.instance(migration, "migration", SchemaMigration), backfill)


def _query(filters: Mapping[str, Any]) -> Query:
    known = EpisodeFilters.__annotations__
    if unknown := sorted(filters.keys() - known.keys()):
        raise InvalidInputError(f"unknown filter {unknown[0]!r}; the filters are {', '.join(known)}")
    return as_query(Query(), None, filters)

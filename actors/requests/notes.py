"""Annotating, linking and rating episodes, listing them by filter, and keeping their metadata's schema."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.actors.requests.validation import schema_warnings
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.episodic import schemas
from mnemolog.projections.episodic.notes import Link, Outcome, edited, migration_of
from mnemolog.projections.episodic.schemas import FieldChange, MetadataSchema, SchemaMigration
from mnemolog.projections.records import Episode, checked_tags
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.selection import Selection

Order = Literal["oldest", "newest", "importance"]
_MAX_GIVEN_VERSION = schemas.MAX_VERSION // 2  # which leaves room to count on from it


@dataclass(frozen=True, slots=True)
class MigrationPlan:
    """What a migration would do now."""

    schema: MetadataSchema  # as it would be
    steps: list[str]
    episodes_changed: int  # by the backfill
    episodes_unfit: int  # those whose metadata would not fit the new schema, even after it


@dataclass(frozen=True, slots=True)
class Annotate(Command[list[str]]):
    """Returns how the edited metadata breaks the schema, where that is only worth a warning."""

    changes: Sequence[tuple[int, events.Annotated]]

    def decide(self, scope: Scope, transaction: Transaction) -> list[str]:
        if transaction.earlier(transaction.call.key()) is not None:
            return []
        warnings = []
        for index, (episode, event) in enumerate(self.changes):
            (row,) = transaction.require_episodes([episode], "id")
            # Only the keys that it touches: the episode may be older than the schema, or exempt from it.
            if keys := {*(event.metadata or ()), *(event.remove_metadata or ())}:
                before = scope.notes.metadata(row)
                after = edited(before, event)
                if checks.json_size(after) > checks.json_size(before):  # one past the limit may still shrink
                    checks.json_value(after, "the episode's metadata after this change")
                warnings += schema_warnings(transaction, [after], keys)
            if event.tags:
                held = scope.notes.annotations.tags(row)
                tags = set(held).difference(event.remove_tags or ()).union(event.tags)
                if not tags.issubset(held):
                    checked_tags(list(tags), "the episode's tags after this change")
            transaction.add(event, [episode], transaction.call.key(index))
        return warnings


@dataclass(frozen=True, slots=True)
class AddNote(Command[int]):
    """A link, an outcome or a use: an event whose only condition is that its episodes are there."""

    blind: ClassVar[bool] = True
    event: events.Linked | events.OutcomeRecorded | events.EpisodesUsed
    episodes: Sequence[int]

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        if (earlier := transaction.earlier(key := transaction.call.key())) is not None:
            return earlier
        transaction.require_episodes(self.episodes, "id")
        return transaction.add(self.event, self.episodes, key)


def records(scope: Scope, now: int, episodes: Sequence[int]) -> list[Episode]:
    """The records of the episodes that the scope holds, in the order given."""
    return scope.episode_records([row for one in episodes if (row := scope.episodes.row(one)) is not None])


def listed(
    scope: Scope, now: int, query: Query, order: Order, offset: int, limit: int | None
) -> list[Episode]:
    search = search_of(query)
    selection = Selection(scope, search, now)
    rows = np.flatnonzero(selection.allowed)
    rows = rows[np.argsort(scope.episodes.valid_starts[rows], kind="stable")][
        :: 1 if order == "oldest" else -1
    ]
    if order == "importance":
        rows = rows[np.argsort(-scope.notes.importance(rows, search, selection.valid_time), kind="stable")]
    return scope.episode_records(rows[offset:][:limit])


def counted(scope: Scope, now: int, query: Query) -> int:
    return int(np.count_nonzero(Selection(scope, search_of(query), now).allowed))


def links(scope: Scope, now: int, episode: int, relation: str | None) -> list[Link]:
    if scope.episodes.row(episode) is None:
        raise NotFoundError(f"id {episode} is not an episode of this scope, or was unlearned")
    return scope.notes.links(episode, relation)


def outcomes(scope: Scope, now: int, episodes: Sequence[int] | None) -> list[Outcome]:
    return scope.notes.outcomes(episodes)


def schema(scope: Scope, now: int) -> MetadataSchema | None:
    return copy.deepcopy(scope.notes.schema)


def schema_event(given: MetadataSchema) -> events.SchemaRegistered:
    fields = checks.json_value(schemas.fields_to_json(replace(given).fields), "the schema")  # checked again
    return events.SchemaRegistered(
        given.name, fields, checks.integer(given.version, "version", 1, _MAX_GIVEN_VERSION)
    )


def migration_event(migration: SchemaMigration, backfill: bool) -> events.SchemaMigrated:
    start = checks.integer(migration.from_version, "from_version", 1, schemas.MAX_VERSION)
    changes = [
        asdict(checks.instance(one, "a change", FieldChange))
        for one in checks.items(migration.changes, "changes")
    ]
    return events.SchemaMigrated(
        from_version=start,
        to_version=checks.integer(migration.to_version, "to_version", start + 1, _MAX_GIVEN_VERSION),
        changes=checks.json_value(changes, "the changes"),
        description=checks.string(migration.description, "description", checks.MAX_NAME_CHARS),
        backfill=checks.flag(backfill, "backfill"),
    )


def change_schema(
    scope: Scope, transaction: Transaction, event: events.SchemaRegistered | events.SchemaMigrated
) -> int:
    migrates = isinstance(event, events.SchemaMigrated)
    if isinstance(event, events.SchemaMigrated):
        schemas.migrated(scope.notes.schema, migration_of(event))
    transaction.seal()  # an episode later in this commit would be checked against the old schema
    return transaction.add(event, [scope.notes.state.schema_event] if migrates else [])


def plan(scope: Scope, now: int, event: events.SchemaMigrated) -> MigrationPlan:
    migration = migration_of(event)
    after, changed, unfit = schemas.migrated(scope.notes.schema, migration), 0, 0
    for metadata in map(scope.notes.state.amended.metadata, np.flatnonzero(scope.episodes.alive).tolist()):
        filled = schemas.backfilled(metadata, migration.changes if event.backfill else [])
        changed += filled != metadata
        unfit += bool(after.problems(filled))
    return MigrationPlan(copy.deepcopy(after), list(map(str, migration.changes)), changed, unfit)

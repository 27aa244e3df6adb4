"""Migrating an agent's schema."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import mnemolog
from mnemolog import FieldChange, InvalidInputError, NotFoundError
from mnemolog.compat.cogdb.schema.registry import MetadataSchema, SchemaRegistry
from mnemolog.eventlog import checks
from mnemolog.projections.episodic.schemas import backfilled

__all__ = ["FieldChange", "SchemaMigration", "SchemaMigrator"]


@dataclass(init=False)
class SchemaMigration(mnemolog.SchemaMigration):
    """Mnemolog's, with the agent whose schema it changes."""

    agent_id: str = ""
    created_at: datetime | None = None

    def __init__(
        self,
        agent_id: str,
        from_version: int,
        to_version: int,
        changes: Iterable[FieldChange] = (),
        description: str = "",
        created_at: datetime | None = None,
    ) -> None:
        super().__init__(from_version, to_version, checks.items(changes, "changes"), description)
        self.agent_id, self.created_at = agent_id, created_at or datetime.now(UTC)


class SchemaMigrator:
    def __init__(self, registry: SchemaRegistry) -> None:
        self.registry = checks.instance(registry, "registry", SchemaRegistry)

    def apply(self, migration: SchemaMigration) -> MetadataSchema:
        """It also backfills the metadata of the agent's own stored memories."""
        agent = _checked(migration).agent_id
        if self.registry.get(agent) is None:
            raise InvalidInputError(f"No schema is registered for agent {agent!r:.60}")
        self.registry.memory(agent).migrate_schema(migration)
        if (schema := self.registry.get(agent)) is None:
            raise NotFoundError("the schema was unlearned as soon as it was migrated")
        return schema

    def migrate_metadata(
        self, migration: SchemaMigration, records: Iterable[Mapping[str, Any]]
    ) -> list[dict[str, Any]]:
        changes, given = _checked(migration).changes, checks.items(records, "records")
        return [backfilled(copy.deepcopy(checks.instance(one, "a record", dict)), changes) for one in given]

    def plan(self, migration: SchemaMigration) -> list[str]:
        _checked(migration)
        return [
            f"Migration: {migration.agent_id} v{migration.from_version} → v{migration.to_version}",
            *([f"Description: {migration.description}"] if migration.description else []),
            "Changes:",
            *(f"  {change}" for change in migration.changes),
        ]


def _checked(migration: object) -> SchemaMigration:
    return checks.instance(migration, "migration", SchemaMigration)

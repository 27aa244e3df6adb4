"""Each agent's schema, which is that of its scope."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mnemolog
from mnemolog import FieldSchema, Memory, SchemaValidationError
from mnemolog.api.opening import StorePath
from mnemolog.compat._shared import LazyStore
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import warn_of_schema

__all__ = ["MetadataSchema", "SchemaRegistry"]


@dataclass
class MetadataSchema:
    agent_id: str
    fields: dict[str, FieldSchema] = field(default_factory=dict)
    version: int = 1
    created_at: str = ""
    name: str = ""


class SchemaRegistry:
    """`db_path` is a store's folder, which a `CognitiveDB` may have open too, or a `mnemolog.Memory`."""

    def __init__(self, db_path: StorePath | Memory, strict: bool = True) -> None:
        self.strict = checks.flag(strict, "strict")
        self._store = LazyStore(db_path, {} if isinstance(db_path, Memory) else {"background": False})

    def memory(self, agent_id: str) -> Memory:
        """The native handle on an agent's scope."""
        return self._store.memory.scope(checks.label(agent_id, "agent_id"))

    def register(self, schema: MetadataSchema) -> None:
        """Sets the argument's `version` and `created_at` to what was stored."""
        memory = self.memory(checks.instance(schema, "schema", MetadataSchema).agent_id)
        memory.register_schema(mnemolog.MetadataSchema(schema.fields, schema.name, schema.version))
        if (stored := self.get(schema.agent_id)) is not None:
            schema.version, schema.created_at = stored.version, stored.created_at

    def get(self, agent_id: str) -> MetadataSchema | None:
        if (schema := self.memory(agent_id).get_schema()) is None:
            return None
        created_at = "" if schema.created_at is None else schema.created_at.isoformat()
        return MetadataSchema(agent_id, dict(schema.fields), schema.version, created_at, schema.name)

    def list_schemas(self) -> list[MetadataSchema]:
        return list(filter(None, map(self.get, filter(str.strip, self._store.memory.scopes()))))

    def validate(self, metadata: Mapping[str, Any] | None, agent_id: str) -> list[str]:
        """A line for each field that does not fit."""
        schema = self.memory(agent_id).get_schema()
        return [] if schema is None else schema.problems(checks.json_object(metadata, "metadata"))

    def validate_and_raise(self, metadata: Mapping[str, Any] | None, agent_id: str) -> None:
        """Without `strict` it warns instead."""
        if (problems := self.validate(metadata, agent_id)) and self.strict:
            raise SchemaValidationError(problems)
        warn_of_schema(problems, stacklevel=2)

    def close(self) -> None:
        self._store.close()

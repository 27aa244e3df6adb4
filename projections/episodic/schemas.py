"""Typed metadata: a schema, and the migrations that change it and the metadata under it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError

_TYPES: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "int": (int,),
    "float": (float, int),
    "bool": (bool,),
    "list": (list,),
    "dict": (dict,),
    "any": (object,),
}
_OPERATIONS = ("add", "rename", "drop", "change_type", "change_required")
MAX_VERSION = 2**31


@dataclass(frozen=True, slots=True)
class FieldSchema:
    """`default` says what an absent value means. It is never written into an episode."""

    type: str
    required: bool = False
    default: Any = None
    description: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.type, str) or self.type not in _TYPES:
            raise InvalidInputError(
                f"a field's type must be one of {', '.join(_TYPES)}, not {self.type!r:.60}"
            )
        object.__setattr__(self, "required", checks.flag(self.required, "required"))
        object.__setattr__(self, "default", checks.json_as_stored(self.default, "a field's default"))
        checks.string(self.description, "a field's description", checks.MAX_NAME_CHARS)

    def problem(self, value: object) -> str | None:
        """None counts as absent."""
        if value is None:
            return "required field is missing" if self.required else None
        if self.type == "any" or type(value) in _TYPES[self.type]:
            return None
        return f"expected {self.type}, got {type(value).__name__}"


@dataclass(frozen=True, slots=True)
class MetadataSchema:
    """Keys that it does not name are allowed. A later schema gets the next version, whatever it says."""

    fields: Mapping[str, FieldSchema] = field(default_factory=dict)
    name: str = ""
    version: int = 1
    created_at: datetime | None = None  # a result

    def __post_init__(self) -> None:
        if not isinstance(self.fields, Mapping):
            raise InvalidInputError(f"a schema's fields must be a dict, not {type(self.fields).__name__}")
        for name, definition in self.fields.items():
            checks.instance(definition, f"field {checks.label(name, 'the name of a field')!r}", FieldSchema)
        checks.string(self.name, "the schema's name", checks.MAX_NAME_CHARS)
        checks.integer(self.version, "the schema's version", 1, MAX_VERSION)

    def problems(self, metadata: Mapping[str, Any] | None) -> list[str]:
        """One line for each field that does not fit."""
        found = ((name, one.problem((metadata or {}).get(name))) for name, one in self.fields.items())
        return [f"metadata.{name}: {problem}" for name, problem in found if problem]


@dataclass(frozen=True, slots=True)
class FieldChange:
    """One step of a migration. `SchemaMigration`'s methods make these."""

    operation: str
    field_name: str
    new_name: str | None = None
    new_schema: FieldSchema | None = None
    default_value: Any = None

    def __post_init__(self) -> None:
        if self.operation not in _OPERATIONS:
            raise InvalidInputError(f"a change's operation must be one of {', '.join(_OPERATIONS)}")
        checks.label(self.field_name, "the field's name")
        if self.operation == "rename":
            checks.label(self.new_name, "the field's new name")
        elif self.operation != "drop":
            checks.instance(self.new_schema, "the field's new schema", FieldSchema)
        object.__setattr__(self, "default_value", checks.json_as_stored(self.default_value, "default"))

    @property
    def filler(self) -> Any:
        """What an added field is in metadata that lacks it; None leaves it out."""
        return self._schema.default if self.default_value is None else self.default_value

    @property
    def _schema(self) -> FieldSchema:
        return checks.instance(self.new_schema, "the field's new schema", FieldSchema)

    def applied(self, fields: Mapping[str, FieldSchema]) -> dict[str, FieldSchema]:
        """The fields after this change. Raises `InvalidInputError` if it does not fit them."""
        name, operation = self.field_name, self.operation
        if operation == "add":
            if name in fields:
                raise InvalidInputError(f"cannot add {name!r}: the schema has that field already")
            if self.filler is not None and (problem := self._schema.problem(self.filler)):
                raise InvalidInputError(f"cannot add {name!r}: its default is wrong: {problem}")
            return {**fields, name: self._schema}
        if name not in fields:
            raise InvalidInputError(f"cannot {operation} {name!r}: the schema has no such field")
        if operation == "rename":
            if self.new_name in fields:
                raise InvalidInputError(f"cannot rename {name!r}: the schema has {self.new_name!r} already")
            return {str(self.new_name) if key == name else key: one for key, one in fields.items()}
        if operation == "drop":
            if fields[name].required:
                raise InvalidInputError(f"cannot drop {name!r}: it is required; make it optional first")
            return {key: one for key, one in fields.items() if key != name}
        if operation == "change_required":
            return {**fields, name: replace(fields[name], required=self._schema.required)}
        return {**fields, name: self._schema}

    def backfill(self, metadata: dict[str, Any]) -> None:
        """Migrate metadata in place. No value is converted to another type."""
        name = self.field_name
        if self.operation == "add" and self.filler is not None:
            metadata.setdefault(name, copy.deepcopy(self.filler))
        elif self.operation == "rename" and name in metadata:
            metadata[str(self.new_name)] = metadata.pop(name)
        elif self.operation == "drop":
            metadata.pop(name, None)

    def __str__(self) -> str:
        name = self.field_name
        match self.operation:
            case "add":
                return f"ADD: {name!r} (type={self._schema.type}, default={self.filler!r})"
            case "rename":
                return f"RENAME: {name!r} → {self.new_name!r}"
            case "drop":
                return f"DROP: {name!r}"
            case "change_type":
                return f"CHANGE_TYPE: {name!r} → {self._schema.type}"
        return f"CHANGE_REQUIRED: {name!r} → {self._schema.required}"


@dataclass
class SchemaMigration:
    """Changes from one version of a schema to a later one. Each method adds a step and returns this."""

    from_version: int
    to_version: int
    changes: list[FieldChange] = field(default_factory=list)
    description: str = ""

    def add_field(self, name: str, schema: FieldSchema, default: Any = None) -> Self:
        """A backfill gives `default`, or else the field's own, to the episodes that lack the field."""
        return self._then(FieldChange("add", name, new_schema=schema, default_value=default))

    def rename_field(self, old_name: str, new_name: str) -> Self:
        """Add a step that renames a field."""
        return self._then(FieldChange("rename", old_name, new_name))

    def drop_field(self, name: str) -> Self:
        """Add a step that removes an optional field."""
        return self._then(FieldChange("drop", name))

    def change_type(self, name: str, new_schema: FieldSchema) -> Self:
        """Add a step that replaces a field's schema."""
        return self._then(FieldChange("change_type", name, new_schema=new_schema))

    def change_required(self, name: str, required: bool) -> Self:
        """Add a step that makes a field required or optional."""
        return self._then(FieldChange("change_required", name, new_schema=FieldSchema("any", required)))

    def _then(self, change: FieldChange) -> Self:
        self.changes = [*self.changes, change]
        return self


def migrated(schema: MetadataSchema | None, migration: SchemaMigration) -> MetadataSchema:
    if schema is None:
        raise InvalidInputError("there is no schema to migrate; register one first")
    if migration.from_version != schema.version:
        raise InvalidInputError(
            f"the migration starts from version {migration.from_version}, "
            f"but the schema is at version {schema.version}"
        )
    fields = schema.fields
    for change in migration.changes:
        fields = change.applied(fields)
    return replace(schema, fields=fields, version=migration.to_version)


def backfilled(metadata: Mapping[str, Any], changes: list[FieldChange]) -> dict[str, Any]:
    changed = dict(metadata)
    for change in changes:
        change.backfill(changed)
    return changed


def fields_to_json(fields: Mapping[str, FieldSchema]) -> list[dict[str, Any]]:
    return [{"name": name, **asdict(one)} for name, one in fields.items()]


def fields_from_json(fields: list[dict[str, Any]]) -> dict[str, FieldSchema]:
    return {one["name"]: FieldSchema(*(one[key] for key in FieldSchema.__match_args__)) for one in fields}


def change_from_json(change: dict[str, Any]) -> FieldChange:
    schema = change["new_schema"]
    return FieldChange(**{**change, "new_schema": schema and FieldSchema(**schema)})

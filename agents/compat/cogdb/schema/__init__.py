"""Typed metadata for each agent."""

from mnemolog import FieldChange, FieldSchema, SchemaValidationError
from mnemolog.compat.cogdb.schema.migration import SchemaMigration, SchemaMigrator
from mnemolog.compat.cogdb.schema.registry import MetadataSchema, SchemaRegistry

__all__ = [
    "FieldChange",
    "FieldSchema",
    "MetadataSchema",
    "SchemaMigration",
    "SchemaMigrator",
    "SchemaRegistry",
    "SchemaValidationError",
]

"""Validating a write's metadata against its scope's schema."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.errors import SchemaValidationError


def schema_warnings(
    transaction: Transaction, metadata: Iterable[Mapping[str, Any] | None], only: Container[str] | None = None
) -> list[str]:
    """What does not fit, in all keys or `only` these. Under `strict_metadata` it is raised instead."""
    if (schema := transaction.scope.notes.schema) is None:
        return []
    if only is not None:
        schema = replace(schema, fields={name: one for name, one in schema.fields.items() if name in only})
    problems = list(dict.fromkeys(problem for one in metadata for problem in schema.problems(one)))
    if problems and transaction.config.strict_metadata:
        raise SchemaValidationError(problems)
    return problems

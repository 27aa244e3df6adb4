"""Holding a write's metadata to its scope's schema."""

import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.errors import SchemaValidationError, SchemaWarning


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


def warn(problems: Sequence[str], stacklevel: int) -> None:
    """At the caller, since the owner of the scope may be another process."""
    if problems:
        message = f"stored, but the metadata does not fit the schema: {'; '.join(problems)}"
        warnings.warn(message, SchemaWarning, stacklevel + 1)

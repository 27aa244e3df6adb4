"""The OpenAPI document, made from the table of operations."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from mnemolog import __version__
from mnemolog.server.errors import STATUS, ErrorType, Failure
from mnemolog.server.operations import OPERATIONS
from mnemolog.server.results import model_of
from mnemolog.server.table import Operation

JSON, JSON_LINES = "application/json", "application/x-ndjson"


class Untitled(GenerateJsonSchema):
    """A field's title would only repeat its name."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def document() -> dict[str, Any]:
    """The schema of every route under /v1."""
    models: list[Any] = [(model_of(Failure), "serialization")]
    for one in OPERATIONS.values():
        models += [(one.body, "validation"), (model_of(one.result), "serialization")]
    references, schemas = models_json_schema(
        models, ref_template="#/components/schemas/{model}", schema_generator=Untitled
    )
    by_model = {model: reference for (model, _), reference in references.items()}
    failures = {
        str(status): {
            "description": " or ".join(kind for kind in ErrorType if STATUS[kind] == status),
            "content": {JSON: {"schema": by_model[model_of(Failure)]}},
        }
        for status in STATUS.values()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mnemolog", "version": __version__},
        "security": [{"key": []}],
        "paths": {
            f"/v1/{name}": {"post": _route(one, by_model, list(failures))} for name, one in OPERATIONS.items()
        },
        "components": {
            "schemas": schemas["$defs"],
            "responses": failures,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _route(operation: Operation, references: dict[Any, Any], failures: list[str]) -> dict[str, Any]:
    body, result = references[operation.body], references[model_of(operation.result)]
    sent: dict[str, Any] = {JSON: {"schema": body}}
    returned = {JSON: {"schema": result}}
    if operation.upload:
        parts = {"arguments": body, "file": {"type": "string", "format": "binary"}}
        form = {"type": "object", "properties": parts, "required": ["file"]}
        sent = {"multipart/form-data": {"schema": form, "encoding": {"arguments": {"contentType": JSON}}}}
        returned = {JSON_LINES: {"schema": {"anyOf": [result, references[model_of(Failure)]]}}}
    return {
        "operationId": operation.name,
        "summary": operation.description.partition("\n")[0],
        "description": operation.description,
        "tags": [operation.function.__module__.rpartition(".")[2]],
        "x-roles": sorted(operation.roles),
        "x-whole-store": operation.whole_store,
        "x-changes": operation.changes,
        "requestBody": {"required": True, "content": sent},
        "responses": {
            "200": {"description": "The result", "content": returned},
            **{status: {"$ref": f"#/components/responses/{status}"} for status in failures},
        },
    }
